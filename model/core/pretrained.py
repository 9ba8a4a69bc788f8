"""The pretrained models in weights/."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from digitlab.model.core import model_file
from digitlab.model.core.model import Model
from digitlab.model.errors import InputError

WEIGHTS_DIRECTORY = Path(__file__).parents[2] / "weights"
PRETRAINED_MODELS = ("best", "quick", "nielsen", "ng")
DEFAULT_MODEL = "best"


@cache
def load_pretrained_model(name: str = DEFAULT_MODEL) -> Model:
    with translate_load_errors(name):
        return model_file.decode_model((WEIGHTS_DIRECTORY / f"{name}.safetensors").read_bytes())


@contextmanager
def translate_load_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, InputError) as error:
        raise InputError(f"The pretrained model {name} is missing or damaged. Install digitlab again.") from error
