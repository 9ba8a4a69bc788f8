"""Inspecting a model's activations, weights, gradients and misclassifications."""

from contextlib import suppress
from typing import Annotated

from fastapi import Query

from digitlab.app.errors import ConflictError, NotFoundError, attach_field
from digitlab.app.store.datasets import MUTABLE_DATASETS
from digitlab.app.web.dependencies import CurrentUserDep, ModelId
from digitlab.app.web.evaluations import SplitName, evaluate_model, load_split
from digitlab.app.web.reading import build_prediction, detect_characters, load_requested_model, select_pool
from digitlab.app.web.routes.jobs import SettingsBody
from digitlab.app.web.routing import create_api_router
from digitlab.app.web.schemas.common import Page
from digitlab.app.web.schemas.inspection import Inspection, InspectionRequest, NamedPrediction, StepRequest
from digitlab.app.web.schemas.predictions import Input
from digitlab.app.web.users import CurrentUser
from digitlab.app.web.worker_pools import ANALYSIS_POOL
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.resize import resize_images
from digitlab.model.errors import InputError
from digitlab.model.inspection.activations import compute_layer_activations
from digitlab.model.inspection.attribution import compute_attribution
from digitlab.model.inspection.gradients import GradientReport, check_initial_gradient
from digitlab.model.inspection.misclassifications import Examples, find_misclassifications
from digitlab.model.inspection.one_step import OneStep, trace_training_step
from digitlab.model.inspection.preprocessing import render_preprocessing_steps
from digitlab.model.inspection.weights import LayerWeights, visualize_layer_weights
from digitlab.model.reading.reader import read

MAX_COMPARED_OWN_MODELS = 4
MAX_COMPARED_IMAGES = 50
STEP_OPTIONS = StepRequest.model_fields.keys() - InspectionRequest.model_fields.keys()

router = create_api_router("looking inside")

DigitFilter = Annotated[int | None, Query(ge=0, le=9)]


@router.post("/inspect")
async def inspect(user: CurrentUserDep, body: InspectionRequest) -> Inspection:
    """Read an input, and return the preprocessing, activations and attribution for one of its characters."""
    return await select_pool(body).run(_inspect_character, user, body)


@router.post("/compare")
async def compare(user: CurrentUserDep, body: Input) -> Page[NamedPrediction]:
    """Read one input with your four newest models, the shipped ones, and its own `model`.

    Each digit has its `image`, unless there are more than 50 characters.
    """
    return Page(items=await select_pool(body).run(_compare_models, user, body))


@router.post("/backpropagation")
async def backpropagate(user: CurrentUserDep, body: StepRequest) -> OneStep:
    """Trace the forward and backward pass of one training step on one character. The model is not modified."""
    if not (characters := (await select_pool(body).run(detect_characters, body)).marks):
        raise InputError("there is no ink to learn from.", field=body.input_fields[0])

    def trace_step() -> OneStep:
        model = load_requested_model(user, body)
        image = resize_images(characters[min(body.digit, len(characters) - 1)].image, model.side)
        return trace_training_step(model, image, **body.model_dump(include=STEP_OPTIONS))

    return await ANALYSIS_POOL.run(trace_step)


@router.get("/models/{id}/weights")
async def show_weights(
    user: CurrentUserDep,
    id: ModelId,
    layer: Annotated[int, Query(ge=1, description="Counts the layers that have weights, from 1.")] = 1,
    unit: Annotated[int, Query(ge=0, description="The first unit, or feature map, to return.")] = 0,
    limit: Annotated[int, Query(ge=1, le=128)] = 32,
) -> LayerWeights:
    """The weights of a layer's units, each as an image."""
    return await ANALYSIS_POOL.run(lambda: visualize_layer_weights(user.load_model(id), layer, unit, limit))


@router.get("/models/{id}/mistakes")
@ANALYSIS_POOL.offload
def list_mistakes(
    user: CurrentUserDep,
    id: ModelId,
    dataset: str = "mnist",
    split: SplitName = "test",
    label: DigitFilter = None,
    answer: DigitFilter = None,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 48,
) -> Examples:
    """The most confident mistakes. With both `label` and `answer`, the images in that cell of the confusion matrix."""
    images = load_split(user, dataset, split)
    if dataset in MUTABLE_DATASETS:  # A second load might return different images.
        evaluation = evaluate(user.load_model(id), images)
    else:
        evaluation = evaluate_model(user, id, dataset, split, l2=0.0)
    return find_misclassifications(images, evaluation, label, answer, offset, limit)


@router.post("/gradient-check")
@ANALYSIS_POOL.offload
def check_gradient(user: CurrentUserDep, settings: SettingsBody) -> GradientReport:
    """Compare backpropagation with finite differences, on the initial network of these settings."""
    with attach_field("start_from"):
        initial_model = user.load_model(settings.start_from) if settings.start_from else None
    return check_initial_gradient(settings, load_split(user, settings.dataset, "train"), initial_model)


def _inspect_character(user: CurrentUser, body: InspectionRequest) -> Inspection:
    model, detections = load_requested_model(user, body), detect_characters(body)
    reading = read(model, detections)
    prediction = dict(build_prediction(reading, body.model_copy(update={"images": True}), detections))
    if not reading.digits:
        return Inspection(**prediction)
    index = min(body.digit, len(reading.digits) - 1)
    digit = reading.digits[index]
    return Inspection(
        **prediction,
        selected=index,
        steps=render_preprocessing_steps(digit.image, detections.marks[index], detections.picture),
        layers=compute_layer_activations(model, digit.image),
        evidence=compute_attribution(model, digit.image, digit.digit),
    )


def _compare_models(user: CurrentUser, body: Input) -> list[NamedPrediction]:
    load_requested_model(user, body)  # Unlike the others, the requested model must load.
    names = {record.id: record.name for record in user.list_models(MAX_COMPARED_OWN_MODELS, only_own=True).items}
    if body.model_id not in names:
        names[body.model_id] = user.store.models.load_with_current_name(body.model_id).name
    detections, predictions = detect_characters(body), []
    for id, name in names.items():
        with suppress(ConflictError, NotFoundError):  # Damaged, or just deleted.
            options = body.model_copy(update={"model": id, "images": len(detections.marks) <= MAX_COMPARED_IMAGES})
            prediction = build_prediction(read(user.load_model(id), detections), options)
            predictions.append(NamedPrediction(**dict(prediction), name=name))
    return predictions
