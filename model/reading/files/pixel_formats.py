"""Conversion of any pixel format to opaque 8-bit grayscale or RGB."""

import numpy as np
from PIL import Image

from digitlab.model.arrays import Array
from digitlab.model.errors import InputError
from digitlab.model.reading.files.formats import check_image_size


def is_image_array(values: Array) -> bool:
    """The last axis of strokes has length 2, for x and y. So has grayscale with alpha, but only an image is uint8."""
    return values.dtype != object and (values.shape[-1:] != (2,) or (values.dtype == np.uint8 and values.ndim == 3))


def convert_array_to_image(values: Array) -> Image.Image:
    """`values` is (rows, columns) or (rows, columns, channels). RGB or BGR order hardly affects recognition."""
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if values.ndim < 2 or values.shape[2:] not in ((), (2,), (3,), (4,)) or not values.size:
        raise InputError(f"An image's shape must be (rows, columns) or (rows, columns, channels), got {values.shape}.")
    if values.dtype.kind not in "buif":
        raise InputError(f"An image's dtype must be numeric, got {values.dtype}.")
    check_image_size(*values.shape[:2])
    return Image.fromarray(values if values.dtype == np.uint8 else _rescale_to_uint8(values))


def normalize_mode(image: Image.Image) -> Image.Image:
    """Return `image` in mode L, RGB or RGBA, all of which Image.reduce supports."""
    if image.mode.startswith(("I", "F")):
        return Image.fromarray(_rescale_to_uint8(image))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def flatten_alpha(image: Image.Image) -> Image.Image:
    """Composite an RGBA image onto black or white, whichever keeps the ink visible."""
    if image.mode != "RGBA":
        return image
    luminance, alpha = (np.asarray(band) for band in image.convert("LA").split())
    opaque_mask = alpha > alpha.max() / 2
    is_light = bool(opaque_mask.any() and np.median(luminance[opaque_mask]) > 127)
    # A mostly opaque image is paper with a transparent margin, which should match it. Otherwise only ink is opaque.
    is_paper = opaque_mask.mean() > 0.5 and np.ptp(luminance[opaque_mask]) > 32
    background = Image.new("RGB", image.size, "white" if is_light == is_paper else "black")
    background.paste(image, mask=image)
    return background


def _rescale_to_uint8(pixels: Image.Image | Array) -> Array:
    """Pillow's own conversion clips at 255, but scanners use any part of 16 bits, and arrays any range."""
    values = np.nan_to_num(np.array(pixels, np.float32), copy=False, posinf=0, neginf=0)
    values -= values.min(initial=0)
    values *= 255 / (values.max() or 1)
    return values.round(out=values).astype(np.uint8)
