"""Labelled 28×28 images of digits in many styles, of marks that are no digit, and of several digits together."""

import numpy as np
from PIL import Image

from digitlab.model.arrays import Array
from digitlab.model.core.classes import NO_DIGIT, SEVERAL_DIGITS
from digitlab.model.core.dataset import Split, convert_to_uint8
from digitlab.model.reading.normalize import SIDE, normalize
from digitlab.model.synthesis import skeletons
from digitlab.model.synthesis.pen import Rng, draw, scribble, write
from digitlab.model.synthesis.piece import Piece, unite

HEIGHT = 48


def generate(count: int, real: Split, rng: Rng, classes: tuple[str, ...]) -> Split:
    """The labels are places in `classes`. Groups and fragments are made of the `real` digits and of generated ones."""
    shares = {_digit: 44, _damaged_digit: 12}
    if NO_DIGIT in classes:
        shares |= {_letter: 18, _sign_or_scribble: 6, _fragment: 3}
    if SEVERAL_DIGITS in classes:
        shares |= {_several: 17}
    makers, chances = list(shares), np.array(list(shares.values())) / sum(shares.values())
    images, labels = np.empty((count, SIDE, SIDE), np.uint8), np.empty(count, np.uint8)
    for index, maker in enumerate(rng.choice(len(makers), count, p=chances)):
        piece, name = makers[maker](real, rng)
        labels[index] = classes.index(name)
        images[index] = convert_to_uint8(normalize(piece.pixels, rng.uniform(2.0, 2.8)))
    return Split(images, labels)


def digit_strokes(digit: int, rng: Rng) -> list[Array]:
    return write(_any(skeletons.DIGITS[digit], rng), rng, float(np.clip(rng.lognormal(-0.42, 0.24), 0.36, 1.25)))


def letter_strokes(rng: Rng) -> list[Array]:
    return write(_any(skeletons.LETTERS, rng), rng, float(rng.lognormal(-0.12, 0.28)))


def _any(choices: tuple[str, ...], rng: Rng) -> str:
    return choices[rng.integers(len(choices))]


def _ink(strokes: list[Array], width: float) -> Piece:
    points = np.vstack(strokes)
    low, scale = points.min(axis=0), HEIGHT / np.ptp(points, axis=0).max()
    canvas = Image.new("L", (HEIGHT + 24, HEIGHT + 24))
    draw(canvas, [(stroke - low) * scale + 12 for stroke in strokes], width)
    return _cropped(np.asarray(canvas, np.float32) / 255)


def _cropped(pixels: Array) -> Piece:
    return Piece(pixels, 0, 0).part() or Piece(np.ones((1, 1), np.float32), 0, 0)


def _pen_width(rng: Rng) -> float:
    return 2.0 if rng.random() < 0.7 else rng.uniform(3, 8)


def _digit(real: Split, rng: Rng) -> tuple[Piece, str]:
    digit = int(rng.integers(10))
    return _ink(digit_strokes(digit, rng), _pen_width(rng)), str(digit)


def _any_digit(real: Split, rng: Rng, generated: bool) -> tuple[Piece, str]:
    """Return a digit of about the usual height."""
    if generated:
        digit = int(rng.integers(10))
        return _ink(digit_strokes(digit, rng), 3), str(digit)
    one = real[rng.integers(len(real), size=1)]
    side = round(HEIGHT * rng.uniform(1.2, 1.55))
    enlarged = Image.fromarray(one.pixels(SIDE)[0]).resize((side, side), Image.Resampling.BILINEAR)
    return _cropped(np.clip(np.asarray(enlarged) * 3 - 1.3, 0, 1)), str(one.labels[0])


def _damaged_digit(real: Split, rng: Rng) -> tuple[Piece, str]:
    """With a gap in its line, as faint pencil leaves, or with a stub of ruling or of its neighbour."""
    piece, digit = _any_digit(real, rng, rng.random() < 0.5)
    inked = np.argwhere(piece.pixels > 0.5)
    row, column = inked[rng.integers(len(inked))]
    if rng.random() < 0.5:
        rows, columns = np.ogrid[: piece.height, : piece.width]
        return piece.part(np.hypot(rows - row, columns - column) > rng.uniform(3, 6)) or piece, digit
    stub = np.ones(rng.permutation([3, int(rng.integers(3, 11))]).tolist(), np.float32)
    top, left = rng.integers(-7, 4, 2) + np.array([row, column])
    return unite([Piece(piece.pixels, 0, 0), Piece(stub, top, left)]), digit


def _letter(real: Split, rng: Rng) -> tuple[Piece, str]:
    return _ink(letter_strokes(rng), _pen_width(rng)), NO_DIGIT


def _sign_or_scribble(real: Split, rng: Rng) -> tuple[Piece, str]:
    if rng.random() < 0.1:  # A dot or a blot.
        size = rng.integers(2, 30)
        blot = np.hypot(*np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * rng.uniform(0.7, 1.6) * 1j]) <= rng.uniform(
            1, 1.5
        )
        return _cropped(blot.astype(np.float32)), NO_DIGIT
    strokes = scribble(rng) if rng.random() < 0.5 else write(_any(skeletons.SIGNS, rng), rng, rng.uniform(0.8, 1.3))
    return _ink(strokes, _pen_width(rng)), NO_DIGIT


def _fragment(real: Split, rng: Rng) -> tuple[Piece, str]:
    """One side of a digit, as a wrong cut leaves it. A thin one would be a 1, and is not used."""
    piece, _ = _any_digit(real, rng, rng.random() < 0.5)
    kept = np.arange(piece.width) < piece.width * rng.uniform(0.25, 0.5)
    part = piece.part(kept[:: rng.choice([1, -1])])
    return (part, NO_DIGIT) if part and part.width > 0.33 * part.height else _letter(real, rng)


def _several(real: Split, rng: Rng) -> tuple[Piece, str]:
    """Two or more digits side by side, from overlapping to well apart."""
    generated = rng.random() < 0.6
    pieces: list[Piece] = []
    for _ in range(rng.choice([2, 3, 5], p=[0.82, 0.13, 0.05])):
        piece, _ = _any_digit(real, rng, generated)
        left = 0
        if pieces:
            overlap = min(0.25 * HEIGHT, 0.4 * min(piece.width, pieces[-1].width) - 3)
            left = pieces[-1].right + round(rng.triangular(-overlap, max(0, -overlap), 0.4 * HEIGHT))
        pieces.append(Piece(piece.pixels, round(rng.normal(0, 4) - piece.height / 2), left))
    return unite(pieces), SEVERAL_DIGITS
