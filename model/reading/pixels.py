"""One prepared digit, which reaches the network as it is."""

import numpy as np
from numpy.typing import ArrayLike

from digitlab.model.core.model import SIDES
from digitlab.model.errors import InputError
from digitlab.model.reading.marks import Mark, Word

FAINTEST_INK = 0.02


class Pixels:
    """784 or 400 numbers, flat or in rows. `image` holds them as a float32 square, with ink 1."""

    def __init__(self, values: ArrayLike) -> None:
        try:
            pixels = np.asarray(values, np.float64)
        except TypeError, ValueError, OverflowError:
            raise InputError("give numbers, as one list or as rows of equal length.", field="pixels") from None
        side = next((side for side in SIDES if pixels.shape in ((side * side,), (side, side))), None)
        if side is None:
            raise InputError(f"give 784 or 400 numbers, not {'×'.join(map(str, pixels.shape)) or 1}.", field="pixels")
        highest = pixels.max()
        ink = 255 if highest > 2 else 1
        if not (highest <= 2 * 255 and pixels.min() >= -ink):
            raise InputError("values run from 0 for paper to 1, or to 255, for ink.", field="pixels")
        self.image = (pixels / ink).astype(np.float32).reshape(side, side)

    def words(self, length: int | None, rotation: int) -> list[Word]:
        if length not in (None, 1):
            raise InputError("pixels hold one digit. Send a picture or strokes for a longer number.", field="length")
        image, box = np.rot90(self.image, -rotation // 90), (0.0, 0.0, float(len(self.image)), float(len(self.image)))
        return [Word([Mark(box, image, image)], box)] if image.max() > FAINTEST_INK else []
