"""The settings of a training run. The page, the API and the command line share this class."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from digitlab.model.core.classes import DIGIT_COUNT, HANDWRITING_CLASSES
from digitlab.model.core.model import SIDES, Model
from digitlab.model.errors import InputError, InvalidFieldsError
from digitlab.model.names import MAX_NAME_LENGTH, sanitize_name
from digitlab.model.network.architecture import (
    ACTIVATIONS,
    Activation,
    Initialization,
    Stage,
    build_layers,
    extract_stages,
)
from digitlab.model.network.layers import Dense, Layer
from digitlab.model.network.losses import LossName
from digitlab.model.training.presets import (
    DEFAULT_FINE_TUNING_PRESET,
    DEFAULT_PRESET,
    DEFAULT_SETTINGS,
    EARLY_STOPPING_VALIDATION_FRACTION,
    OPTIMIZER_DEFAULTS,
    PRESETS,
    PresetName,
)

OptimizerName = Literal["sgd", "adam", "muon", "tnc", "lbfgs"]
Augmentation = Literal["none", "distort", "handwriting", "rehearsal"]
Pace = Literal["absolute", "relative"]
Schedule = Literal["constant", "one_cycle"]
FULL_BATCH_OPTIMIZERS = ("tnc", "lbfgs")

_NETWORK_FIELDS = {"sizes", "convolutions", "activation", "initialization", "loss"}
_MINI_BATCH_FIELDS = {"epochs", "batch_size", "learning_rate", "pace", "schedule", "dropout", "augmentation"}
_FIELDS_BY_OPTIMIZER = {
    "sgd": _MINI_BATCH_FIELDS | {"momentum"},
    "adam": _MINI_BATCH_FIELDS | {"beta1", "beta2"},
    "muon": _MINI_BATCH_FIELDS | {"momentum", "beta1", "beta2"},
} | {name: {"max_evaluations"} for name in FULL_BATCH_OPTIMIZERS}


def _remove_required_fields(schema: dict[str, Any]) -> None:
    del schema["required"]


class Settings(BaseModel):
    """A preset and overrides. Omitted settings come from the preset."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, json_schema_extra=_remove_required_fields
    )

    preset: PresetName = Field(description="Supplies every omitted setting.")
    sizes: list[Annotated[int, Field(ge=1, le=10**9)]] = Field(
        min_length=2,
        max_length=32,
        description="Pixels (784 or 400), the units of each hidden layer, and 10 outputs. More units can learn more.",
    )
    convolutions: list[Stage] = Field(max_length=16, description="Convolutional layers before the dense layers.")
    activation: Activation = Field(description="The function that each hidden unit applies to its weighted sum.")
    initialization: Initialization = Field(description="The initial weights. With zero, all units stay identical.")
    loss: LossName = Field(description="The measure of prediction error that training minimizes.")
    optimizer: OptimizerName = Field(description="How the gradient is turned into a weight update.")
    epochs: int = Field(ge=1, le=1000, description="The number of passes over the training images.")
    batch_size: int = Field(ge=1, le=10**6, description="Images per step. Fewer give more steps, but noisier ones.")
    learning_rate: float = Field(gt=0, description="η, the step size. Too small is slow, too large diverges.")
    pace: Pace = Field(description="Whether the learning rate is absolute, or relative to the size of the weights.")
    schedule: Schedule = Field(description="One cycle raises the rate for 15% of the run, then lowers it to 0.")
    momentum: float = Field(ge=0, lt=1, description="μ, the fraction of each update that is added to the next.")
    beta1: float = Field(ge=0, lt=1, description="The decay rate of Adam's mean gradient. Its paper uses 0.9.")
    beta2: float = Field(ge=0, lt=1, description="The same for the squared gradient. The paper uses 0.999.")
    max_evaluations: int = Field(ge=1, le=10**5, description="The limit on evaluations of the cost over all images.")
    l2: float = Field(ge=0, description="λ, the penalty on large weights. It reduces overfitting.")
    dropout: float = Field(ge=0, lt=1, description="The fraction of hidden units set to 0 for each training image.")
    smoothing: float = Field(ge=0, lt=1, description="The fraction of each label that is spread over all outputs.")
    augmentation: Augmentation = Field(description="How the training images are distorted or extended.")
    validation_fraction: float = Field(ge=0, le=0.5, description="The fraction of images held out for validation.")
    patience: int | None = Field(
        None, ge=1, le=10**5, description="Early stopping: epochs to wait for a better validation accuracy."
    )
    train_size: int | None = Field(None, ge=1, le=10**9, description="Train on only this many of the training images.")
    seed: int = Field(ge=0, lt=2**53, description="The same seed gives the same weights.")
    dataset: str = Field(description="The data set to train on.")
    extra_dataset: str | None = Field(None, description="A second data set whose training images are added.")
    start_from: str | None = Field(None, description="A model to fine-tune. Its layers and outputs are kept.")
    name: str | None = Field(None, min_length=1, max_length=MAX_NAME_LENGTH, description="The name of the new model.")

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        overrides = {key: value for key, value in values.items() if value is not None or key not in cls.model_fields}
        default_name = DEFAULT_FINE_TUNING_PRESET if "start_from" in overrides else DEFAULT_PRESET
        name = overrides.setdefault("preset", default_name)
        # An unknown name fails in the field `preset`. The default preset lets the other fields be validated too.
        preset = PRESETS[name if name in tuple(PRESETS) else default_name]
        optimizer = str(overrides.get("optimizer", preset["optimizer"]))
        optimizer_defaults = OPTIMIZER_DEFAULTS.get(optimizer, {"learning_rate": 1.0})
        defaults = DEFAULT_SETTINGS | optimizer_defaults | preset
        if optimizer != preset["optimizer"]:
            defaults |= optimizer_defaults
        if "patience" in overrides and not defaults["validation_fraction"]:
            defaults["validation_fraction"] = EARLY_STOPPING_VALIDATION_FRACTION
        return defaults | overrides

    @field_validator("name")
    @classmethod
    def _sanitize_name(cls, name: str | None) -> str | None:
        return sanitize_name(name or "") or None

    @field_validator("sizes")
    @classmethod
    def _check_input_and_output_sizes(cls, sizes: list[int]) -> list[int]:
        if sizes[0] not in [side**2 for side in SIDES]:
            raise InputError(f"must start with the pixel count, 784 or 400, got {sizes[0]}.", field="sizes")
        if sizes[-1] < DIGIT_COUNT:
            raise InputError(f"must end with 10, one output per digit, got {sizes[-1]}.", field="sizes")
        return sizes

    @model_validator(mode="after")
    def _check_conflicts(self) -> Self:
        if errors := list(self._find_conflicts()):
            raise InvalidFieldsError(errors)
        return self

    def _find_conflicts(self) -> Iterator[InputError]:
        """Yield an error for each field that is valid alone, but not in combination with the others."""
        if not self.start_from:
            class_count = len(HANDWRITING_CLASSES) if self.augmentation == "handwriting" else DIGIT_COUNT
            if self.sizes[-1] not in (DIGIT_COUNT, class_count):
                yield InputError(
                    f"must end with 10, one output per digit, got {self.sizes[-1]}. "
                    "Only augmentation handwriting can train two more outputs.",
                    field="sizes",
                )
            try:
                self.build_layers()
            except InputError as error:
                yield InputError(error.message, field="convolutions")
        if self.optimizer in FULL_BATCH_OPTIMIZERS and self.augmentation != "none":
            yield InputError(
                f"{self.optimizer} needs the same images in every step, so augmentation must be 'none', "
                f"got {self.augmentation!r}.",
                field="optimizer",
            )
        if self.optimizer in FULL_BATCH_OPTIMIZERS and self.dropout:
            yield InputError(
                f"must be 0 with {self.optimizer}, which needs the same network in every step, got {self.dropout:g}. "
                "Choose sgd or adam.",
                field="dropout",
            )

    def list_applicable_fields(self) -> list[str]:
        """Return the names of the settings that have an effect on this run."""
        unused = set().union(*_FIELDS_BY_OPTIMIZER.values()) - _FIELDS_BY_OPTIMIZER[self.optimizer]
        unused |= _NETWORK_FIELDS if self.start_from else set()
        return [name for name in Settings.model_fields if name not in unused]

    def compute_split_sizes(self, image_count: int) -> tuple[int, int]:
        """Divide a data set's `image_count` training images into (training count, validation count)."""
        validation_count = round(image_count * self.validation_fraction)
        available_count = image_count - validation_count
        if self.patience and not validation_count:
            raise InputError(
                f"must hold out at least 1 of {image_count:,} images for early stopping, "
                f"got {self.validation_fraction:g}.",
                field="validation_fraction",
            )
        if self.train_size and self.train_size > available_count:
            suffix = f" after holding out {validation_count:,} for validation" if validation_count else ""
            raise InputError(
                f"the data set has only {available_count:,} training images{suffix}, got {self.train_size:,}.",
                field="train_size",
            )
        return self.train_size or available_count, validation_count

    def adapt_to_start_model(self, start: Model) -> Self:
        """Return the settings for fine-tuning `start`, whose architecture and loss replace the preset's."""
        layers = start.network.layers
        # The quadratic δ has the factor σ′(z), which vanishes for the confident errors that a user corrects.
        would_saturate = self.augmentation == "rehearsal" and start.network.loss.name == "quadratic"
        network_settings = {
            "sizes": [start.side**2, *(layer.outputs for layer in layers if isinstance(layer, Dense))],
            "convolutions": extract_stages(layers),
            "activation": next((name for name, layer_class in ACTIVATIONS.items() if layer_class() in layers), "relu"),
            "loss": "sigmoid_cross_entropy" if would_saturate else start.network.loss.name,
        }
        return self.model_copy(update=network_settings)

    def build_layers(self) -> list[Layer]:
        return build_layers(self.sizes, self.activation, self.convolutions)
