import numpy as np
import pytest

from digitlab.model.core.builtin import load_ex4, load_mnist
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.errors import InputError
from digitlab.model.reading.pixels import Pixels
from digitlab.model.reading.reader import read


def seen(values, model):
    return read(load_pretrained_model(model), Pixels(values)).digits[0].image


def test_pixels_reach_the_network_as_they_are():
    image = load_mnist().test.images[0]
    for values in (image.tolist(), image.ravel().tolist(), (image / 255).tolist()):
        np.testing.assert_allclose(seen(values, "nielsen"), image / 255, atol=1e-6)
    overshooting = load_ex4().test.images[0]
    np.testing.assert_array_equal(seen(overshooting.tolist(), "ng"), overshooting)
    np.testing.assert_allclose(seen(image, "ng"), overshooting, atol=1e-5)


def test_blank_pixels_give_no_answer():
    images = np.stack([load_mnist().test.pixels(28)[0], np.zeros((28, 28), np.float32)])
    assert [read(load_pretrained_model(), Pixels(image)).text for image in images] == ["7", ""]


@pytest.mark.parametrize(
    "values", [[0] * 783, [[0] * 28] * 27 + [[0]], [float("nan")] * 784, [1e300] * 784, ["a"] * 400]
)
def test_bad_pixels_are_refused(values):
    with pytest.raises(InputError, match="pixels"):
        Pixels(values)
