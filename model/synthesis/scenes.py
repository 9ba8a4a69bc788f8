"""Generated pictures of writing, each with the truth about its characters."""

from cmath import rect
from dataclasses import dataclass
from io import BytesIO
from math import tau

import numpy as np
from PIL import Image
from scipy import ndimage

from digitlab.model.arrays import Array, Shape
from digitlab.model.reading.outputs import BEST_SIZE, LARGEST, SMALLEST
from digitlab.model.synthesis import paper
from digitlab.model.synthesis.clutter import clutter
from digitlab.model.synthesis.dice import Dice
from digitlab.model.synthesis.glyphs import POINTS_PER_HEIGHT, Stock
from digitlab.model.synthesis.hand import Character, Hand
from digitlab.model.synthesis.layouts import Layout, Sheet, distant, lone

FINE = 2  # Ink is drawn at twice the resolution.


@dataclass(frozen=True)
class Scene:
    """`grey` runs from 0 to 255, and `ink` to 1. The writing is upright after so many quarter `turns` to the left."""

    grey: Array
    ink: Array | None  # None where it is too large to tell from ruling.
    characters: list[Character]
    pen_width: float = 1.0
    turns: int = 0


def make_scene(dice: Dice, stock: Stock, shape: Shape, layout: Layout, may_turn: bool) -> Scene:
    """Some scenes hold nothing to find, and some hold writing that is much too small or large for this look."""
    kind = dice.choices(("best", "any", "far", "large", "enlarged", "blank", "clutter"), (55, 18, 5, 2, 6, 5, 9))[0]
    nothing = np.zeros(shape, np.float32)
    if kind == "clutter":
        return Scene(_camera(dice, (1 - clutter(dice, shape)) * paper.lighting(dice, shape), 0.5), nothing, [])
    if kind == "enlarged":
        zoom = dice.between(1.4 * LARGEST / BEST_SIZE, 8)
        small = Image.fromarray(
            _written(dice, stock, (48, 64), lone if dice.chance(0.7) else layout, BEST_SIZE, 0).grey
        )
        zoom = max(zoom, shape[0] / small.height, shape[1] / small.width)
        left, top = (
            dice.uniform(0, room - length / zoom) for room, length in zip(small.size, shape[::-1], strict=True)
        )
        part = left, top, min(left + shape[1] / zoom, small.width), min(top + shape[0] / zoom, small.height)
        grey = np.asarray(small.resize((shape[1], shape[0]), Image.Resampling.BICUBIC, part))
        return Scene(grey + dice.field(shape, dice.between(1, 4)) * grey.std() * dice.between(0.02, 0.4), None, [])
    if kind == "blank":
        return _written(dice, stock, shape, None, dice.between(SMALLEST, 3 * LARGEST), 0)
    if kind == "far":
        size = dice.between(max(1.5, min(shape) / 35), 0.72 * SMALLEST)
        return _written(dice, stock, shape, distant, size, dice.choice([0, 0, 0, 0, 1, 2, 3]))
    if kind == "large":
        return Scene(_written(dice, stock, shape, layout, dice.between(1.4, 3) * LARGEST, 0).grey, None, [])
    size = BEST_SIZE * dice.lognormvariate(0, 0.14) if kind == "best" else dice.between(SMALLEST, LARGEST)
    turns = dice.choice([1, 2, 2, 3]) if may_turn and dice.chance(0.18) else 0
    return _written(dice, stock, shape, layout, min(size, min(shape) * dice.uniform(0.8, 0.95)), turns)


def _written(dice: Dice, stock: Stock, shape: Shape, layout: Layout | None, size: float, turns: int) -> Scene:
    angle = dice.gauss(0, 0.025) if dice.chance(0.8) else dice.gauss(0, 0.13)
    sheet = Sheet(shape[0], shape[1]) if turns % 2 else Sheet(shape[1], shape[0])
    if layout:
        typeface = Hand(dice, stock, size * dice.between(0.55, 1.1), printed=True)
        layout(sheet, Hand(dice, stock, size, printed=dice.chance(0.08)), typeface)
    way, middle = rect(1, angle + turns * tau / 4), complex(shape[1], shape[0]) / 2
    centre = complex(sheet.width, sheet.height) / 2
    for character in sheet.characters:
        character.points = _tremble(dice, (character.points - centre) * way + middle, character)
    rules = [
        (np.linspace(*ends, int(2.2 * abs(ends[1] - ends[0])) + 2) - centre) * way + middle for ends in sheet.rules
    ]

    pen_width = max(
        size / POINTS_PER_HEIGHT * 1.8, size * dice.choice([dice.between(0.03, 0.13)] * 5 + [dice.uniform(0.1, 0.24)])
    )
    written, printed = ([one.points for one in sheet.characters if one.printed == kind] for kind in (False, True))
    ink = np.maximum(_draw(shape, written, pen_width), _draw(shape, printed, size / POINTS_PER_HEIGHT * 1.2))
    ink *= min(1, pen_width * FINE)
    lines = _draw(shape, rules, dice.between(0.025, 0.085) * size) * dice.between(0.35, 1.3) * min(1, size / 10)
    grey = _on_screen(dice, ink, lines) if dice.chance(0.27) else _on_paper(dice, ink, lines, size, angle, pen_width)
    if dice.chance(0.025):  # Light ink is found by trying the negative, so the wrong one has to show nothing.
        return Scene(255 - grey, 0 * ink, [])
    return Scene(grey, ink, sheet.characters, pen_width, turns)


def _tremble(dice: Dice, points: Array, character: Character) -> Array:
    if character.printed or dice.chance(0.5):
        return points
    waves = np.sin((points * dice.shift(7 / character.size)).real + dice.uniform(0, tau))
    trembling: Array = points + dice.shift(0.03 * character.size) * waves
    return trembling


def _draw(shape: Shape, clouds: list[Array], width: float) -> Array:
    """Put a round pen down at every point."""
    if not clouds:
        return np.zeros(shape, np.float32)
    across = max(1, round(FINE * width))
    rows, columns = (FINE * length + across for length in shape)
    points = np.concatenate(clouds) * FINE + (across / 2 + 0.5) * (1 + 1j)
    x, y = points.real, points.imag
    inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
    path = np.zeros((rows, columns), np.uint8)
    path[y[inside].astype(int), x[inside].astype(int)] = 255
    ink = np.zeros((rows - across, columns - across), np.uint8)
    offsets = np.arange(across) - (across - 1) / 2
    for down, right in np.argwhere(np.hypot(offsets, offsets[:, None]) <= across / 2 - 0.1).tolist():
        ink |= path[down + 1 :, right + 1 :][: len(ink), : ink.shape[1]]
    return np.asarray(Image.fromarray(ink).reduce(FINE), np.float32) / 255


def _on_screen(dice: Dice, ink: Array, lines: Array) -> Array:
    """Drawn in a program, or scanned so hard that the paper is white."""
    if dice.chance(0.06):  # A brush that is darkest along its middle, or along its edges.
        ink = ink * (1 - dice.uniform(0.3, 0.8) * (ndimage.minimum_filter(ink, 3) - dice.chance(0.5)) ** 2)
    if dice.chance(0.15):  # A textured one.
        ink = ink * (0.75 + 0.25 * dice.field(ink.shape, dice.between(1, 6))).clip(0.15, 1)
    darkness = np.maximum(ink * (1 if dice.chance(0.6) else dice.between(0.08, 1)), lines.clip(0, 1))
    while dice.chance(0.15):
        darkness = np.maximum(darkness, paper.edge(dice, ink.shape) * dice.uniform(0.3, 1))
    return 255 * _blur(dice, 1 - darkness)


def _on_paper(dice: Dice, ink: Array, lines: Array, size: float, angle: float, pen_width: float) -> Array:
    shape, strength = ink.shape, dice.between(0.035, 0.3) if dice.chance(0.19) else dice.uniform(0.3, 0.95)
    seen = strength * min(1, pen_width / 1.3)  # A thin line is paler than its ink.
    pressure = 1 + dice.field(shape, dice.between(4, 30)) * dice.uniform(0, 0.3)
    pressure += dice.field(shape, 1.5) * dice.uniform(0, 0.5) ** 2
    light = (1 - (ink * pressure.clip(0.25) * strength).clip(0, 0.97)) * (1 - (lines * strength).clip(0, 0.95))
    if dice.chance(0.12 if lines.any() else 0.42):
        light *= 1 - paper.ruling(dice, shape, size, angle) * min(
            0.9, seen * dice.between(0.15, 1.2 if seen > 0.3 else 2.5)
        )
    elif dice.chance(0.35):
        light *= 1 - paper.security_pattern(dice, shape) * seen * dice.between(0.08, 0.55)
    if dice.chance(0.12):  # Writing on the back shows through.
        back = np.roll(ink[:, ::-1], dice.randrange(shape[0]), axis=0)
        light *= 1 - ndimage.gaussian_filter(back, 1) * strength * dice.uniform(0.05, 0.25)
    if dice.chance(0.25):
        specks = dice.arrays.random((dice.choice([1, 3, 10]), 2)) @ (shape[1], 1j * shape[0])
        light *= 1 - _draw(shape, [specks], min(3, pen_width * dice.uniform(0.4, 1))) * strength * dice.uniform(
            0.2, 0.8
        )
    while dice.chance(0.18):
        light *= 1 - paper.edge(dice, shape) * dice.between(0.1, 0.9)
    if dice.chance(0.07 if ink.any() else 0.35) and ((holes := paper.binding(dice, shape)) * ink).sum() < 2:
        light *= 1 - holes * dice.uniform(0.4, 0.95)
    if dice.chance(0.12):
        covered = paper.beyond_the_page(dice, shape).clip(0, 1)
        if (covered * ink).sum() < 2:
            light += covered * (dice.uniform(0.2, 1.1) * (1 - clutter(dice, shape) * dice.random()) - light)
    return _camera(dice, light * paper.lighting(dice, shape), seen)


def _camera(dice: Dice, light: Array, contrast: float) -> Array:
    grain = dice.field(light.shape, dice.between(1, 4)) * contrast * dice.between(0.004, 0.11)
    grey: Array = (_blur(dice, light) + grain) * (255 * dice.uniform(0.4, 1))
    if dice.chance(0.8) or grey.max() > 255:
        return grey.clip(0).round()
    Image.fromarray(grey.clip(0).astype(np.uint8)).save(file := BytesIO(), "JPEG", quality=dice.randint(50, 95))
    return np.asarray(Image.open(file), np.float32)


def _blur(dice: Dice, light: Array) -> Array:
    """Out of focus, or enlarged from too few pixels."""
    if dice.chance(0.6):
        return light
    picture, share = Image.fromarray(light.astype(np.float32)), dice.uniform(0.45, 0.95)
    small = picture.resize((round(picture.width * share), round(picture.height * share)), Image.Resampling.HAMMING)
    return np.asarray(small.resize(picture.size, Image.Resampling.BICUBIC))
