"""Requests and responses of the inspection routes."""

from pydantic import Field

from digitlab.app.web.schemas.common import configure_example
from digitlab.app.web.schemas.predictions import EXAMPLE_SEVEN, Input, Prediction
from digitlab.model.inspection.activations import LayerActivity
from digitlab.model.inspection.attribution import Evidence
from digitlab.model.inspection.one_step import MAX_STEPS
from digitlab.model.inspection.preprocessing import Step
from digitlab.model.network.losses import LossName


class InspectionRequest(Input):
    """Exactly one of `strokes`, `image` and `pixels`. The response always has `images`."""

    digit: int = Field(0, ge=0, description="The index of the character to inspect, clamped to the last.")


class StepRequest(InspectionRequest):
    """An input, with the label of one of its characters."""

    model_config = configure_example(**EXAMPLE_SEVEN, model="nielsen", label=7)

    label: int = Field(ge=0, le=9, description="The true digit.")
    loss: LossName | None = Field(None, description="By default the model's own.")
    learning_rate: float | None = Field(None, gt=0, description="By default 0.1 for a sigmoid network and else 0.01.")
    steps: int = Field(0, ge=0, le=MAX_STEPS, description="How many training steps to take before the traced one.")
    until_right: bool = Field(False, description="Then continue until the prediction is `label`.")
    layer: int = Field(1, ge=1, description="The layer of the traced unit, from 1.")
    unit: int | None = Field(None, ge=0, description="The traced unit, from 0. By default the one with the largest δ.")


class Inspection(Prediction):
    """For a blank input, `selected` is null and the lists are empty."""

    selected: int | None = Field(default=None, description="The index in `digits` of the inspected character.")
    steps: list[Step] = Field(default=[], description="The preprocessing steps, up to the network input.")
    layers: list[LayerActivity] = Field(default=[], description="The input, then each layer that has weights.")
    evidence: Evidence | None = None


class NamedPrediction(Prediction):
    name: str = Field(description="The model's name.")
