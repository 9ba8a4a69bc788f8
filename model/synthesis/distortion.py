"""Small random changes to images, after which they still show the same digit."""

import numpy as np

from digitlab.model.arrays import Array

KNOTS = 4  # The elastic field is random at so many places across, and smooth between them.


def distort(images: Array, rng: np.random.Generator, amount: float = 1.0) -> Array:
    """Turn, stretch, slant, shift and bend float32 images, (n, side, side), and vary the weight of the pen."""
    count, side, _ = images.shape
    strength = amount * rng.uniform(0.2, 1.2, (count, 1, 1))

    def random(spread: float, shape: tuple[int, int] = (1, 1)) -> Array:
        return (rng.normal(0, spread, (count, *shape)) * strength).astype(np.float32)

    along = np.arange(side, dtype=np.float32) - (side - 1) / 2
    x, y = along, along[:, None]
    blend = np.exp(-(((y / side * KNOTS) - (np.arange(KNOTS, dtype=np.float32) - (KNOTS - 1) / 2)) ** 2) * 1.5)
    turn, zoom = random(0.13), random(0.06)
    source_x = x * (1 + zoom + random(0.1)) + y * (random(0.13) + turn) + random(side / 35)
    source_y = y * (1 + zoom + random(0.04)) - x * turn + random(side / 35)
    bent = (at + blend @ random(side / 28, (KNOTS, KNOTS)) @ blend.T + (side - 1) / 2 for at in (source_y, source_x))
    moved = _sample(images, *bent)

    weight = random(0.25).clip(-0.45, 0.6)
    moved *= 1 + np.abs(weight) * 1.5
    moved += np.minimum(weight, 0) * 1.5
    return np.clip(moved, 0, 1, out=moved)


def _sample(images: Array, rows: Array, columns: Array) -> Array:
    """Interpolate bilinearly, with paper beyond the frame. Several times faster than SciPy's general routine."""
    padded = np.pad(images, ((0, 0), (1, 2), (1, 2)))
    stride = padded.shape[-1]
    rows, columns = ((at + 1).clip(0, stride - 2) for at in (rows, columns))
    top, left = np.floor(rows), np.floor(columns)
    corner = (top * stride + left).astype(np.intp) + np.arange(len(images))[:, None, None] * stride**2
    down, across, flat = rows - top, columns - left, padded.ravel()
    upper, lower = (flat[at:].take(corner) * (1 - across) + flat[at + 1 :].take(corner) * across for at in (0, stride))
    blended: Array = upper + (lower - upper) * down
    return blended
