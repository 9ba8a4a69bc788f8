"""The shapes that scenes are written with, from pen strokes, scanned characters and fonts.

A glyph is a dense cloud of points x + iy along the path of the pen, so that any pen can write it. It starts at
x = 0 and stands on y = 0, and a digit reaches up to y = −1.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import ascii_letters, digits

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from digitlab.model.arrays import Array
from digitlab.model.core.resize import resize_images
from digitlab.model.synthesis import skeletons
from digitlab.model.synthesis.handwriting import letter_strokes
from digitlab.model.synthesis.pen import Rng, scribble, write

POINTS_PER_HEIGHT = 60
FONT_CHARACTERS = digits + ascii_letters + ".,-+/:=$%#"
LETTER, DOODLE = "letter", "doodle"  # Marks that look like no digit.

Glyphs = dict[str, list[Array]]  # The ways to write each character.


@dataclass(frozen=True)
class Font:
    """`printed` fills each character's outline, and `written` follows its middle."""

    printed: dict[str, Array]
    written: dict[str, Array]


@dataclass(frozen=True)
class Stock:
    """`drawn` comes from our own skeletons, and each of `collected` from a data set."""

    drawn: Glyphs
    collected: list[Glyphs]
    fonts: list[Font]

    @cached_property
    def shares(self) -> list[float]:
        """How often a digit is drawn, from each collection, or from a font. A larger collection has more writers."""
        sizes = [len(glyphs["0"]) ** 0.3 for glyphs in self.collected]
        return [0.4, *(0.52 * size / sum(sizes) for size in sizes), 0.08]


def from_skeletons(count: int, rng: Rng) -> Glyphs:
    """Return so many of each digit, and as many letters and doodles."""

    def written(choices: tuple[str, ...], aspect: float) -> Array:
        return _along(write(choices[rng.integers(len(choices))], rng, aspect))

    glyphs = {
        digit: [written(usual + hurried, rng.lognormal(-0.45, 0.14)) for _ in range(count)]
        for digit, usual, hurried in zip(digits, skeletons.DIGITS, skeletons.HURRIED, strict=True)
    }
    glyphs[LETTER] = [_along(letter_strokes(rng)) for _ in range(count)]
    glyphs[DOODLE] = [written(skeletons.DOODLES, 1) if at % 2 else _along(scribble(rng)) for at in range(count)]
    return glyphs


def from_strokes(drawings: Iterable[tuple[str, Sequence[Array]]]) -> Glyphs:
    return _by_character((text, _along(strokes)) for text, strokes in drawings)


def from_scans(images: Array, labels: Array) -> Glyphs:
    """Thin the digits among 28×28 images, whose ink is 255, to the paths of their pens."""

    def thinned() -> Iterator[tuple[str, Array]]:
        for start in range(0, len(images), 256):
            large = resize_images(images[start : start + 256].astype(np.float32), 3 * 28)
            paths = _thin(large > 0.55 * large.max(axis=(1, 2), keepdims=True))
            for path, label in zip(paths, labels[start : start + 256], strict=True):
                if str(label).isdigit() and np.ptp((points := _points(path)).imag) > 28:
                    yield str(label), _upright(points)

    return _by_character(thinned())


def from_font(path: Path) -> Font:
    _, top, _, bottom = ImageFont.truetype(path, 100).getbbox("8")
    font = ImageFont.truetype(path, 100 * POINTS_PER_HEIGHT / (bottom - top))
    side = 5 * POINTS_PER_HEIGHT
    sheets = np.zeros((len(FONT_CHARACTERS), side, side), bool)
    for sheet, character in zip(sheets, FONT_CHARACTERS, strict=True):
        ImageDraw.Draw(picture := Image.new("L", (side, side))).text((side / 2, 0.6 * side), character, 255, font, "ms")
        sheet[:] = np.asarray(picture) > 100

    def glyphs(sheets: Array) -> dict[str, Array]:
        clouds = ((_points(sheet) - 0.6j * side) / POINTS_PER_HEIGHT for sheet in sheets)
        return {name: cloud - cloud.real.min() for name, cloud in zip(FONT_CHARACTERS, clouds, strict=True)}

    lines = _thin(sheets)
    return Font(glyphs(sheets), glyphs(np.where(lines.any(axis=(1, 2), keepdims=True), lines, sheets)))  # Dots vanish.


def _by_character(named: Iterable[tuple[str, Array]]) -> Glyphs:
    """Most of each glyph's own slant is taken out, because in a scene the hand brings the slant."""
    glyphs: Glyphs = defaultdict(list)
    for character, glyph in named:
        glyphs[character].append(glyph)
    for some in glyphs.values():
        slants = np.array([np.cov(glyph.real, glyph.imag)[0, 1] / glyph.imag.var() for glyph in some])
        excess = (0.6 * (slants - 0.7 * np.median(slants))).tolist()
        some[:] = [_upright(glyph - slant * glyph.imag) for glyph, slant in zip(some, excess, strict=True)]
    return dict(glyphs)


def _along(strokes: Sequence[Array]) -> Array:
    paths = [np.asarray(stroke, float) @ (1, 1j) for stroke in strokes]
    step = np.ptp(np.concatenate(paths).imag) / POINTS_PER_HEIGHT
    travelled = [np.abs(np.diff(path, prepend=path[0])).cumsum() for path in paths]
    evenly = [
        np.interp(np.arange(0, way[-1] + step, step), way, path) for path, way in zip(paths, travelled, strict=True)
    ]
    return _upright(np.concatenate(evenly))


def _points(inked: Array) -> Array:
    rows, columns = np.divmod(np.flatnonzero(inked), inked.shape[1])
    points: Array = (columns + 1j * rows).astype(np.complex64)
    return points


def _upright(points: Array) -> Array:
    placed: Array = (points - complex(points.real.min(), points.imag.max())) / np.ptp(points.imag)
    return placed.astype(np.complex64)


def _thin(inked: Array) -> Array:
    """Peel (n, rows, columns) down to lines, by the rules of Zhang and Suen (1984)."""
    padded = np.pad(inked, ((0, 0), (1, 1), (1, 1))).astype(np.uint8)
    flat, width = padded.ravel(), padded.shape[-1]
    clockwise = (-width, 1 - width, 1, width + 1, width, width - 1, -1, -width - 1)
    around = np.arange(256)[:, None] >> np.arange(8) & 1  # Every neighbourhood.
    north, east, south, west = around[:, ::2].T
    on_edge = np.isin(around.sum(axis=1), range(3, 7)) & ((around < np.roll(around, -1, axis=1)).sum(axis=1) == 1)
    passes = on_edge & (east * south * (north | west) == 0), on_edge & (north * west * (east | south) == 0)
    places, before = np.flatnonzero(flat), 0
    while len(places) != before:
        before = len(places)
        for peeled in passes:
            goes = peeled[sum(flat[places + offset] << bit for bit, offset in enumerate(clockwise))]
            flat[places[goes]] = 0
            places = places[~goes]
    return padded[:, 1:-1, 1:-1]
