"""Convert pydantic's validation errors to InputErrors, such as "l2: must be at least 0, got -1."."""

from collections.abc import Sequence
from typing import Any

from digitlab.model.errors import InputError, InvalidFieldsError

MAX_ERRORS = 40  # More than the field count of any request.
# Message templates by pydantic's error type. The invalid value is appended to these.
VALUE_MESSAGES = {
    "greater_than": "must be greater than {gt:,g}",
    "greater_than_equal": "must be at least {ge:,.15g}",
    "less_than": "must be less than {lt:,.16g}",
    "less_than_equal": "must be at most {le:,.15g}",
    "finite_number": "must be a finite number",
    "literal_error": "must be {expected}",
    "string_type": "must be a string",
    **dict.fromkeys(("float_type", "float_parsing"), "must be a number"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float", "int_parsing_size"), "must be an integer"),
    **dict.fromkeys(("list_type", "tuple_type"), "must be a list"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("model_type", "model_attributes_type", "dict_type", "dataclass_type"), "must be a JSON object"),
}
# These are complete without the value.
STRUCTURE_MESSAGES = {
    "missing": "is required",
    "too_short": "must have at least {min_length} entries, got {actual_length}",
    "too_long": "must have at most {max_length} entries",
    "string_too_short": "must not be empty",
    "string_too_long": "must have at most {max_length} characters",
}


def convert_validation_errors(details: Sequence[Any]) -> InvalidFieldsError:
    """Convert a ValidationError's `errors()`. Each field keeps its first error, for up to MAX_ERRORS fields."""
    errors: dict[str | None, InputError] = {}
    for error in (error for detail in details for error in _convert_detail(detail)):
        errors.setdefault(error.field, error)
        if len(errors) == MAX_ERRORS:
            break
    return InvalidFieldsError([*errors.values()])


def _convert_detail(detail: Any) -> Sequence[InputError]:
    """A validator's InputError keeps its own fields. Any other error gets the first element of its `loc`."""
    error_type, context = detail["type"], detail.get("ctx", {})
    if isinstance(cause := context.get("error"), InputError) and cause.field:
        return cause.get_field_errors()
    field, *path = (f"entry {part + 1}" if isinstance(part, int) else part[:60] for part in detail["loc"] or [""])
    subject = " of ".join(reversed(path)) if field else "The body"
    if template := VALUE_MESSAGES.get(error_type):
        value = detail["input"]
        suffix = f", got {value!r:.40}" if isinstance(value, str | int | float) else ""
        message = f"{subject} {template.format_map(context)}{suffix}"
    elif template := STRUCTURE_MESSAGES.get(error_type):
        message = f"{subject} {template.format_map(context)}"
    elif error_type in ("extra_forbidden", "unexpected_keyword_argument"):
        message = f"{subject + ': ' if path else ''}there is no such field. Check its spelling"
    else:
        message = detail["msg"].removeprefix("Value error, ").rstrip(".")
    return [InputError(f"{message.lstrip()}.", field=field or None)]
