"""Pictures of anything but paper, in which there is nothing to find."""

from cmath import rect
from collections.abc import Callable, Iterable
from math import tau

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from digitlab.model.arrays import Array, Shape
from digitlab.model.synthesis.dice import Dice

FINE = 2  # Shapes are drawn at twice the resolution.
MOST_SHAPES = 250
ROUND = np.exp(1j * np.linspace(0, tau, 16, endpoint=False))
ALONG = np.linspace(-1, 1, 7)


class _Canvas:
    """Places are x + iy. Its shapes are about `scale` large, and point one way to within `spread`."""

    def __init__(self, dice: Dice, shape: Shape) -> None:
        self.dice, self.picture = dice, Image.new("L", (FINE * shape[1], FINE * shape[0]), dice.randrange(256))
        self.pen, self.scale = ImageDraw.Draw(self.picture), dice.between(5, 70)
        self.angle, self.spread = dice.choice([0, 1.57, 1.57, dice.uniform(0, tau)]), dice.between(0.03, 2)

    def place(self) -> complex:
        return complex(*(self.dice.uniform(0, length) for length in self.picture.size))

    def reach(self) -> complex:
        return rect(self.scale * self.dice.between(0.2, 2), self.dice.gauss(self.angle, self.spread))

    def shapes(self, density: float) -> range:
        return range(min(MOST_SHAPES, int(self.picture.width * self.picture.height * density / self.scale**2) + 4))

    def fill(self, corners: Iterable[complex], shade: int, outline: int | None = None) -> None:
        points = [(corner.real, corner.imag) for corner in corners]
        self.pen.polygon(points, shade)
        if outline:
            self.pen.line([*points, points[0]], 255, outline)


def clutter(dice: Dice, shape: Shape) -> Array:
    """Return darkness from 0 to 1."""
    canvas = _Canvas(dice, shape)
    kinds: dict[Callable[[_Canvas], None], int] = {_heap: 5, _blades: 6, _petals: 3, _cartoon: 2, _bricks: 1, _veins: 3}
    for draw in dice.choices(list(kinds), list(kinds.values()), k=dice.choice([0, 1, 1, 1, 1, 1, 1, 2])):
        draw(canvas)
    for _ in range(dice.choice([0, 0, 0, 0, 2, 6])):
        _windows(canvas)
    picture = canvas.picture.reduce(FINE)
    picture = picture.filter(ImageFilter.GaussianBlur(dice.between(0.4, 2))) if dice.chance(0.3) else picture
    shapes = np.asarray(picture, np.float32) / 255
    slope = dice.uniform(-0.3, 1)
    noise = sum(dice.field(shape, grain) * (grain / 8) ** slope for grain in (1.5, 3, 6, 12, 24) if dice.chance(0.6))
    strength = dice.between(0.005, 0.1) if np.ptp(shapes) else 0.15
    mixed: Array = shapes + strength * np.tanh(noise * dice.between(0.3, 3))
    return mixed.clip(0, 1)


def _heap(canvas: _Canvas) -> None:
    """Stones, leaves and roofs that hide one another, and may have a shadow along their rim."""
    dice, rim = canvas.dice, canvas.dice.choice([None, None, None, 2, 4])
    for _ in canvas.shapes(dice.between(0.1, 6)):
        at, reach = canvas.place(), canvas.reach()
        if dice.chance(0.5):
            corners = (0.6 * (ROUND.real + 1j * dice.between(0.3, 1.5) * ROUND.imag)).tolist()
        else:
            corners = [1j**turn + dice.shift(0.3 * min(canvas.spread, 1)) for turn in range(4)]
        canvas.fill((at + reach * corner for corner in corners), dice.randrange(256), rim)


def _blades(canvas: _Canvas) -> None:
    """Grass, twigs and hair. Unlike strokes of a pen, they differ in shade and length."""
    dice = canvas.dice
    canvas.scale, canvas.spread = dice.between(12, 80), dice.between(0.08, 1)
    widest, bend = dice.between(1.5, 9), dice.choice([0, 0.1, 0.4])
    for _ in canvas.shapes(dice.between(1, 16)):
        path = canvas.place() + canvas.reach() * (ALONG + 1j * dice.gauss(0, bend) * ALONG**2)
        canvas.pen.line(path.view(float).tolist(), dice.randrange(256), round(widest * dice.uniform(0.4, 1)))


def _petals(canvas: _Canvas) -> None:
    """Rings of petals, each ring smaller than the one below it."""
    dice, (width, height) = canvas.dice, canvas.picture.size
    middle = (canvas.place() + complex(width, height) / 2) / 2
    radius, count, slim = min(width, height) * dice.between(0.2, 1.5), dice.randint(5, 18), dice.uniform(0.2, 0.7)
    shade, variety, outline = dice.randrange(256), dice.between(4, 50), dice.choice([None, None, None, 1, 2])
    petal = (1 + ROUND.real + 1j * slim * ROUND.imag) / 2
    for ring in range(dice.randint(1, 6)):
        for place in range(count):
            way = rect(radius * 0.72**ring * dice.gauss(1, 0.06), tau * (place + ring / 2) / count)
            canvas.fill((middle + way * petal).tolist(), min(255, max(0, round(dice.gauss(shade, variety)))), outline)
    canvas.fill((middle + radius * dice.uniform(0.1, 0.3) * ROUND).tolist(), dice.randrange(256))


def _cartoon(canvas: _Canvas) -> None:
    """Faces, buttons and wheels: a filled shape, perhaps outlined, that holds smaller ones and an arc."""
    dice, outline = canvas.dice, canvas.dice.choice([None, None, 2, 4])
    for _ in range(dice.randint(1, 3)):
        middle = (canvas.place() + complex(*canvas.picture.size) / 2) / 2
        radius, oval = dice.between(16, 160), ROUND.real + 1j * dice.uniform(0.8, 1.4) * ROUND.imag
        canvas.fill((middle + radius * oval).tolist(), dice.randrange(200), outline)
        eye, size = complex(dice.uniform(0.25, 0.5), -dice.uniform(0.1, 0.4)), dice.uniform(0.06, 0.22)
        for share, shade in ((1, dice.randrange(256)), (0.45, 255))[: dice.randint(1, 2)]:
            for at in (eye, -eye.conjugate()):
                canvas.fill((middle + radius * (at + share * size * oval)).tolist(), shade, outline)
        mouth = middle + radius * (dice.uniform(0.2, 0.55) * ALONG + 1j * (0.6 - dice.uniform(0, 0.35) * ALONG**2))
        canvas.pen.line(mouth.view(float).tolist(), dice.randint(150, 255), round(radius * dice.uniform(0.03, 0.1)) + 1)


def _bricks(canvas: _Canvas) -> None:
    dice, scale, (width, height) = canvas.dice, canvas.scale, canvas.picture.size
    length, joint, shade = scale * dice.uniform(1, 3) + 6, dice.between(1, 2 + scale / 5), dice.randrange(196)
    for row, y in enumerate(np.arange(-dice.uniform(0, scale), height, scale + joint).tolist()):
        for x in np.arange(-length * (row % 2 / 2 + canvas.spread % 1), width, length + joint).tolist():
            canvas.pen.rectangle((x, y, x + length, y + scale), shade + dice.randrange(60))


def _veins(canvas: _Canvas) -> None:
    """Blots, or the lines between them, as in marble and wood."""
    dice = canvas.dice
    level = dice.field(canvas.picture.size[::-1], dice.between(6, 40)) - dice.uniform(-0.5, 1.2)
    level = dice.uniform(0.1, 0.4) - np.abs(level) if dice.chance(0.35) else level
    mask = Image.fromarray((255 * (level * dice.between(1, 10)).clip(0, 1)).astype(np.uint8))
    canvas.picture.paste(dice.randrange(256), mask=mask)


def _windows(canvas: _Canvas) -> None:
    """A row of windows, railings or tiles."""
    dice, at = canvas.dice, canvas.place()
    step = rect(dice.between(5, 40), dice.gauss(0, 0.2))
    wide, high, shade = abs(step) * dice.uniform(0.2, 0.8), dice.between(4, 60), dice.randrange(256)
    for corner in (at + step * place for place in range(-dice.randint(2, 8), dice.randint(3, 8))):
        canvas.pen.rectangle((corner.real, corner.imag, corner.real + wide, corner.imag + high), shade)
