import pytest
from pydantic import ValidationError

from digitlab.model.training.settings import Settings
from digitlab.model.validation import MAX_ERRORS, convert_validation_errors


def get_validation_error(body):
    with pytest.raises(ValidationError) as raised:
        Settings.model_validate(body)
    return convert_validation_errors(raised.value.errors())


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        ({"l2": -1}, "l2: must be at least 0, got -1."),
        ({"epochs": "many"}, "epochs: must be an integer, got 'many'."),
        ({"sizes": [784]}, "sizes: must have at least 2 entries, got 1."),
        ({"sizes": [784, -30, 10]}, "sizes: entry 2 must be at least 1, got -30."),
        ({"sizes": [100, 10]}, "sizes: must start with the pixel count, 784 or 400, got 100."),
        ({"convolutions": [{"size": 3}]}, "convolutions: channels of entry 1 is required."),
        ({"convolutions": [{"channels": 0, "size": 3}]}, "convolutions: channels must be at least 1, got 0."),
        ({"name": ""}, "name: must not be empty."),
        ({"epoch": 3}, "epoch: there is no such field. Check its spelling."),
        ([], "The body must be a JSON object."),
    ],
)
def test_message_names_the_field_and_the_constraint(body, expected_message):
    assert str(get_validation_error(body)) == expected_message


def test_error_count_is_limited():
    error = get_validation_error({f"unknown_{index}": 1 for index in range(2 * MAX_ERRORS)})
    assert len(error.get_field_errors()) == MAX_ERRORS
