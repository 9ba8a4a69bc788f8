"""Random choices for scenes. Python's generator gives single numbers several times faster than NumPy's."""

from random import Random

import numpy as np
from PIL import Image

from digitlab.model.arrays import Array, Shape


class Dice(Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.arrays = np.random.default_rng(seed)

    def chance(self, share: float) -> bool:
        return self.random() < share

    def between(self, low: float, high: float) -> float:
        """Evenly spread on a logarithmic scale."""
        return float(low * (high / low) ** self.random())

    def shift(self, spread: float) -> complex:
        return complex(self.gauss(0, spread), self.gauss(0, spread))

    def field(self, shape: Shape, grain: float) -> Array:
        """Return smooth noise of spread about 1, which changes over so many pixels."""
        coarse = self.arrays.standard_normal([int(length / grain) + 2 for length in shape], np.float32)
        return np.asarray(Image.fromarray(coarse).resize((shape[1], shape[0]), Image.Resampling.BICUBIC))
