"""The last step of every data set reader: validation of labels and pixels, and conversion to a Split."""

from collections.abc import Callable
from math import isqrt, prod

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.dataset import Split, convert_to_uint8
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.model import SIDES
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.errors import InputError
from digitlab.model.interop.containers.source import check_uncompressed_size

type ProgressCallback = Callable[[float], None]
type LocationFormatter = Callable[[int], str]  # Maps an image's index to its location in the file, such as "Row 12".

PIXEL_COUNTS = {side**2 for side in range(8, 129)}
IMAGE_SHAPE_HINT = "a square image of 8×8 to 128×128 pixels, such as 784 (28×28),"
NO_IMAGES_MESSAGE = "The data set has no images."
FORMATS_HINT = (
    "A data set is a CSV with a label and an image's pixels per row, X and y in .mat, .npz or .npy, an IDX pair, "
    "strokes as JSON Lines, or a zip of images in directories named 0 to 9."
)
CHUNK_SIZE = 4096
SAMPLE_SIZE = 200
TRANSPOSE_ACCURACY_MARGIN = 0.4
STANDARD_RANGES = ({0.0, 1.0}, {0.0, 255.0})


def build_split(images: Array, labels: Array, format_location: LocationFormatter, column_major: bool = False) -> Split:
    """`images` is (n, side²) or (n, side, side), and `labels` is (n,). `column_major` is the format's default order."""
    if not images.size:
        raise InputError(NO_IMAGES_MESSAGE)
    side = isqrt(pixel_count := prod(images.shape[1:]))
    if pixel_count not in PIXEL_COUNTS or {*images.shape[1:]} - {1} not in ({pixel_count}, {side}):
        raise InputError(
            f"The images have the shape {images.shape}, which is not for digits. "
            f"Save {IMAGE_SHAPE_HINT} in greyscale per row."
        )
    if labels.shape != (len(images),):
        raise InputError(f"There are {len(images):,} images but {labels.size:,} labels. Save one label for each image.")
    _check_labels(labels, format_location)
    images = _normalize_intensity(images.reshape(len(images), side, side), format_location)
    images = images.mT if column_major else images
    return _correct_pixel_order(Split(images if side in SIDES else _resize_like_mnist(images), labels.astype(np.uint8)))


def is_uint8_representable(values: Array) -> bool:
    with np.errstate(invalid="ignore"):
        chunks = (values[start : start + CHUNK_SIZE] for start in range(0, len(values), CHUNK_SIZE))
        return values.dtype == np.uint8 or all((chunk.astype(np.uint8) == chunk).all() for chunk in chunks)


def _check_labels(labels: Array, format_location: LocationFormatter) -> None:
    if (invalid_indices := np.flatnonzero(~np.isin(labels, range(DIGIT_COUNT)))).size:
        label = float(labels[index := int(invalid_indices[0])])
        advice = "Write 0 for zero." if label == DIGIT_COUNT else "Correct it or remove that image."
        raise InputError(f"{format_location(index)} has the label {label:g}, but labels must be 0 to 9. {advice}")


def _normalize_intensity(images: Array, format_location: LocationFormatter) -> Array:
    """Return uint8, or float32 for fractional values in a standard range, which the course's images exceed slightly."""
    background, ink = _estimate_intensity_range(images[:: len(images) // SAMPLE_SIZE + 1])
    extremes = np.array([images.min(axis=(1, 2)), images.max(axis=(1, 2))], float)
    fractions = (extremes - background) / (ink - background)
    is_outlier = ~((fractions >= -0.5) & (fractions <= (2 if ink == 1 else 1.5)))
    if is_outlier.any():
        index = int(is_outlier.any(axis=0).argmax())
        raise InputError(
            f"{format_location(index)} has a pixel of {extremes[is_outlier[:, index].argmax(), index]:g}, but most "
            f"images range from {background:g} for background to {ink:g} for ink. Correct it or remove that image."
        )
    if {background, ink} == {0, 255} and images.dtype == np.uint8:
        return images if ink else 255 - images
    needs_float = {background, ink} in STANDARD_RANGES and not is_uint8_representable(images)
    check_uncompressed_size(4 * images.size * needs_float)
    normalized = np.empty(images.shape, np.float32 if needs_float else np.uint8)
    for start in range(0, len(images), CHUNK_SIZE):
        chunk = (images[start : start + CHUNK_SIZE].astype(np.float32) - background) / (ink - background)
        normalized[start : start + CHUNK_SIZE] = chunk if needs_float else convert_to_uint8(chunk)
    return normalized


def _estimate_intensity_range(images: Array) -> tuple[float, float]:
    """Return the background, which is the mode, and full ink: the upper quartile of the images' farthest values."""
    pixels = np.nan_to_num(images.reshape(len(images), -1).astype(float), posinf=0, neginf=0)
    values, counts = np.unique(pixels, return_counts=True)
    has_dominant_value = counts.max() >= pixels.size / 4
    if not has_dominant_value and values[0] > -0.5:  # Photos have no dominant value, and use a standard range.
        maximum = 255.0 if np.median(pixels.max(axis=1)) > 2 else 1.0
        return (maximum, 0.0) if np.median(images[:, [0, -1]]) > 0.6 * maximum else (0.0, maximum)
    background = float(values[counts.argmax()] if has_dominant_value else np.median(images[:, [0, -1]]))
    peaks = pixels[np.arange(len(pixels)), np.abs(pixels - background).argmax(axis=1)]
    if not len(peaks := peaks[peaks != background]):
        return background, 255.0 * (not background)
    ink = float(peaks[np.argsort(np.abs(peaks - background))[(len(peaks) - 1) * 3 // 4]])
    bounds = (bound for pair in STANDARD_RANGES if background in pair for bound in pair - {background})
    return background, next((bound for bound in bounds if 0.6 < (ink - background) / (bound - background) < 1.5), ink)


def _resize_like_mnist(images: Array) -> Array:
    """Other data sets differ in margins and stroke width, so each image is cropped and normalized as for prediction."""
    from digitlab.model.reading.normalize import normalize  # Slow to import.

    check_uncompressed_size(len(images) * 28 * 28)
    resized = np.zeros((len(images), 28, 28), np.uint8)
    for start in range(0, len(images), 256):
        upscaled = Split(images[start : start + 256], images[:0]).pixels(max(56, images.shape[-1]))
        for index, image in enumerate(upscaled, start):
            if image.max() > 0:
                rows, columns = np.nonzero(image > 0.3 * image.max())
                crop = image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
                resized[index] = convert_to_uint8(normalize(crop.clip(0, 1)))
    return resized


def _correct_pixel_order(split: Split) -> Split:
    """No format declares row-major or column-major order, so compare a pretrained model's accuracy on both."""
    model, sample = load_pretrained_model("quick"), split.take_sample(SAMPLE_SIZE)
    accuracy, transposed_accuracy = (
        evaluate(model, Split(images, sample.labels)).accuracy for images in (sample.images, sample.images.mT)
    )
    is_transposed = len(sample) >= DIGIT_COUNT and transposed_accuracy >= accuracy + TRANSPOSE_ACCURACY_MARGIN
    return Split(np.ascontiguousarray(split.images.mT if is_transposed else split.images), split.labels)
