"""What else a picture holds beside writing. Each function returns darkness from 0 to 1, unless it says otherwise."""

from cmath import rect
from functools import lru_cache
from math import tau

import numpy as np

from digitlab.model.arrays import Array, Shape
from digitlab.model.synthesis.dice import Dice


@lru_cache(8)
def _grid(shape: Shape) -> Array:
    return np.asarray(np.indices(shape) - np.reshape(shape, (2, 1, 1)) / 2, np.float32)


def _axes(shape: Shape, angle: float) -> tuple[Array, Array]:
    """Return each pixel's place across and along a line through the middle."""
    (y, x), way = _grid(shape), rect(1, angle)
    return y * way.real - x * way.imag, x * way.real + y * way.imag


def ruling(dice: Dice, shape: Shape, size: float, angle: float) -> Array:
    """Ruled or squared, with fainter or dashed lines between, on a page that is not quite flat."""
    spacing, width = size * dice.between(0.4, 3), max(0.3, size * dice.between(0.015, 0.1))
    axes, lines = _axes(shape, angle), np.zeros(shape, np.float32)
    for across, along in [axes, axes[::-1]][:: dice.choice([1, 1, 1, -1])][: 1 + dice.chance(0.6)]:
        place = across + along * (dice.gauss(0, 0.015) + dice.gauss(0, 1e-4) * along) + dice.uniform(0, 500)
        for parts, weight in ((1, dice.uniform(0.7, 1)), (dice.randint(2, 5), dice.uniform(-0.4, 0.7))):
            if weight > 0 and (step := spacing / parts) > 1.5 * width + 1.5:
                phase = place / step
                line = np.clip((width + 1) / 2 - np.abs(phase - np.rint(phase)) * step, 0, min(1, width) * weight)
                if dice.chance(0.15 if parts == 1 else 0.4):
                    line *= np.clip(
                        2 * np.sin(along * min(2.5, dice.between(0.6, 3) / width)) + dice.uniform(0, 1.5), 0, 1
                    )
                if parts > 1 and dice.chance(0.4):  # Worn, or printed so thinly that it comes and goes.
                    line *= (0.7 + 0.4 * dice.field(shape, dice.between(3, 15))).clip(0, 1.3)
                np.maximum(lines, line, out=lines)
        spacing *= dice.choice([1, 1, 1, dice.between(0.5, 6)])
    faded: Array = lines * (1 + dice.field(shape, dice.between(4, 60)) * dice.uniform(0, 0.3)).clip(0.1, 1.2)
    return faded


def security_pattern(dice: Dice, shape: Shape) -> Array:
    """The waves and dots that cheques and forms are printed with."""
    waves = []
    for _ in range(dice.choice([1, 2, 2, 3])):
        across, _ = _axes(shape, dice.uniform(0, tau) if dice.chance(0.6) else dice.gauss(0, 0.15))
        bent = across + dice.field(shape, dice.between(25, 90)) * dice.between(0.3, 12)
        waves.append((0.5 + 0.5 * np.sin(bent * (tau / dice.between(2.2, 10)))) ** dice.choice([1, 2, 4]))
    pattern: Array = np.prod(waves, axis=0) if dice.chance(0.2) else np.max(waves, axis=0)
    return pattern


def edge(dice: Dice, shape: Shape) -> Array:
    """A strip of window or table along the frame, or a line close to it."""
    side = dice.randrange(4)
    across, _ = _axes(shape, side * tau / 4 + dice.gauss(0, 0.04) * dice.chance(0.5))
    depth = dice.between(0.3, 7) - shape[side % 2] / 2 - across
    strip: Array = depth.clip(0, 1)
    return strip * (dice.uniform(1, 3) - depth).clip(0, 1) if dice.chance(0.4) else strip


def binding(dice: Dice, shape: Shape) -> Array:
    """The row of holes along a notebook, with wires that run to its edge and over it."""
    across, along = _axes(shape, dice.choice([0, 0, 0, 1, 2, 3]) * tau / 4 + dice.gauss(0, 0.06))
    pitch = dice.between(4, 30)
    outwards, length = dice.uniform(-0.1, 0.8) * across.min() - across, pitch * dice.uniform(0.4, 1.6)
    aside = (along + outwards * dice.gauss(0, 0.15)) % pitch - pitch / 2
    aside += dice.gauss(0, 0.25) * (outwards / length).clip(0, 1.5) ** 3 * pitch
    holes = pitch * dice.uniform(0.12, 0.35) + 0.5 - np.hypot(outwards / dice.between(0.7, 2.5), aside)
    wires = np.minimum(pitch * dice.uniform(0.03, 0.15) + 0.5 - np.abs(aside), np.minimum(outwards, length - outwards))
    table = (outwards - length * dice.uniform(0.4, 1)).clip(0, 1) * dice.uniform(-0.3, 1)
    darkness: Array = np.max([holes, wires.clip(max=dice.uniform(0.4, 1)), table], axis=0).clip(0, 1)
    return darkness


def beyond_the_page(dice: Dice, shape: Shape) -> Array:
    """Return how far each pixel lies past a slightly bent line."""
    across, along = _axes(shape, dice.randrange(4) * tau / 4 + dice.gauss(0, 0.3))
    beyond: Array = across + dice.gauss(0, 0.002) * along * along - dice.uniform(0.1, 0.5) * across.max() * 2
    return beyond


def lighting(dice: Dice, shape: Shape) -> Array:
    """Return the share of light that arrives: uneven, with shadows and creases."""
    light: Array = np.exp(dice.field(shape, dice.between(35, 150)) * dice.uniform(0, 0.36) ** 2)
    if dice.chance(0.2):  # Dark corners.
        y, x = _grid(shape)
        light *= np.exp(-((x + dice.gauss(0, 8)) ** 2 + (y + dice.gauss(0, 8)) ** 2) * dice.between(0.2, 3) / x.size)
    while dice.chance(0.3):
        beyond = beyond_the_page(dice, shape) + dice.uniform(0, 40) + dice.field(shape, 40) * dice.uniform(0, 8)
        if dice.chance(0.65):
            light *= 1 - dice.uniform(0.04, 0.27) * (1 + np.tanh(beyond / dice.between(0.7, 20)))
        else:
            light *= 1 - dice.uniform(0.02, 0.1) * np.tanh(beyond) * np.exp(-np.abs(beyond) / dice.between(2, 20))
    return light
