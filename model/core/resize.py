"""Resize preprocessed images with the filter that produced the images of Ng's exercise from MNIST."""

from functools import cache

import numpy as np
from PIL import Image

from digitlab.model.arrays import Array

MARGIN = 2  # The support of the bicubic filter beyond the image border, in pixels.


@cache
def _compute_resampling_matrix(old_side: int, new_side: int) -> Array:
    """Return the (new_side, old_side) matrix of Pillow's resize. Resizing is linear, so the identity determines it."""
    identity = Image.fromarray(np.pad(np.eye(old_side, dtype=np.float32), ((MARGIN, MARGIN), (0, 0)), mode="edge"))
    box = (0, MARGIN, old_side, MARGIN + old_side)
    return np.asarray(identity.resize((old_side, new_side), Image.Resampling.BICUBIC, box=box))


def resize_images(images: Array, side: int) -> Array:
    """Resize square float32 `images` to (n, side, side), bicubically and without clipping."""
    if images.shape[-1] == side:
        return images
    matrix = _compute_resampling_matrix(images.shape[-1], side)
    resized: Array = matrix @ images @ matrix.T
    return resized
