"""Estimate a run's peak memory without allocating it."""

from collections.abc import Sequence
from math import prod

from digitlab.model.network.architecture import trace_shapes
from digitlab.model.network.convolution import Convolution
from digitlab.model.network.layers import Layer
from digitlab.model.network.parameters import count_parameters
from digitlab.model.training.settings import FULL_BATCH_OPTIMIZERS, Settings

PROCESS_BYTES = 150 * 2**20
SYNTHETIC_IMAGES_BYTES = 450 * 2**20
# The weights, the gradients of two threads, the optimizer's state, and the copies made while saving.
BYTES_PER_PARAMETER = {"sgd": 44, "adam": 64, "muon": 72, "tnc": 260, "lbfgs": 360}


def estimate_memory(settings: Settings, image_count: int, layers: Sequence[Layer] = ()) -> int:
    """Return the peak bytes for training on `image_count` images. `layers` are those of the start model, if any."""
    layers, pixel_count = layers or settings.build_layers(), settings.sizes[0]
    shapes = trace_shapes(layers, pixel_count)
    max_kernel_size = max((layer.size for layer in layers if isinstance(layer, Convolution)), default=1)
    values_per_example = sum(map(prod, shapes)) + (2 + max_kernel_size) * max(map(prod, shapes))
    batch_size = image_count if settings.optimizer in FULL_BATCH_OPTIMIZERS else min(image_count, settings.batch_size)
    extra_vector_count = sum(map(bool, (settings.momentum, settings.dropout, settings.patience)))
    return (
        PROCESS_BYTES
        + count_parameters(layers) * (BYTES_PER_PARAMETER[settings.optimizer] + 4 * extra_vector_count)
        + 2 * 16 * values_per_example * 8  # Two threads, each with the smallest chunk, in float64.
        + 2 * image_count * 28 * 28
        + batch_size * pixel_count * (12 if settings.augmentation == "none" else 80)
        + (SYNTHETIC_IMAGES_BYTES if settings.augmentation == "handwriting" else 0)
    )
