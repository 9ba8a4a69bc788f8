"""A generated hand: it writes a skeleton a little differently every time."""

import re
from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from digitlab.model.arrays import Array

Rng = np.random.Generator
POINTS_PER_SPAN = 6


def write(skeleton: str, rng: Rng, aspect: float) -> list[Array]:
    """Return strokes of about unit height. `aspect` is the width of the skeleton's grid."""
    chosen = re.sub(r"\[(.*?)\]", lambda optional: optional[1] * int(rng.integers(2)), skeleton)
    care, angular = rng.uniform(0.015, 0.05), rng.random() < 0.06
    strokes = []
    for stroke in chosen.split(";"):
        shift = rng.normal(0, care * 0.7, 2)
        path = np.empty((0, 2))
        for part in stroke.split(","):
            points = np.array([(int(x), int(y)) for x, y in re.findall(r"(\d)(\d)", part)]) / 9
            points = np.vstack([path[-1:], points + shift + rng.normal(0, care, points.shape)])
            if len(points) == 2:  # No hand draws quite straight.
                points = np.insert(points, 1, points.mean(axis=0) + rng.normal(0, care / 2, 2), axis=0)
            path = np.vstack([path, points if angular else spline(points)])
        strokes.append(_with_hooks(path, rng))
    if len(strokes) > 1 and rng.random() < 0.04:  # The pen is not lifted.
        strokes = [np.vstack(strokes)] if np.hypot(*(strokes[0][-1] - strokes[1][0])) < 0.6 else strokes
    return _warp(strokes, rng, aspect)


def scribble(rng: Rng) -> list[Array]:
    strokes = [
        rng.random((rng.integers(6, 15) // count + 1, 2)) for count in [int(rng.integers(1, 4))] for _ in range(count)
    ]
    return _warp([spline(points) if rng.random() < 0.6 else points for points in strokes], rng, rng.uniform(0.6, 1.6))


def spline(points: Array) -> Array:
    curve: Array = _catmull_rom(len(points)) @ points
    return curve


@cache
def _catmull_rom(count: int) -> Array:
    """The matrix that takes so many points to a smooth curve through them."""
    t = np.arange(POINTS_PER_SPAN)[:, None] / POINTS_PER_SPAN
    blend = t ** np.arange(4) @ np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
    points = np.pad(np.eye(count), ((1, 1), (0, 0)), mode="edge")
    return np.vstack([*(blend @ points[span : span + 4] for span in range(count - 1)), points[-1]])


def _with_hooks(path: Array, rng: Rng) -> Array:
    """A pen often slips as it lands or lifts."""
    before, after = ([end + rng.normal(0, 0.06, 2)] if rng.random() < 0.12 else [] for end in (path[0], path[-1]))
    return np.vstack([*before, path, *after])


def _warp(strokes: list[Array], rng: Rng, aspect: float) -> list[Array]:
    """Change the proportions, bend, slant and turn, and let the hand tremble."""
    bulge, taper, bend = rng.normal(0, (0.2, 0.25)).clip(-0.6, 0.6), rng.normal(0, 0.2), rng.normal(0, 0.12)
    slant, turn = rng.normal(-0.1, 0.19), rng.normal(0, 0.08)
    tremble = 0.008 * (rng.random() < 0.25)
    warped = []
    for stroke in strokes:
        x, y = (stroke + bulge * stroke * (1 - stroke) - 0.5 + rng.normal(0, tremble, stroke.shape)).T
        x = aspect * x * (1 + taper * y) + bend * y * y + slant * y
        warped.append(np.column_stack([x - turn * y, y + turn * x]))
    return warped


def draw(canvas: Image.Image, strokes: list[Array], width: float) -> None:
    """Draw white strokes, given in pixels, with a round pen."""
    pen = ImageDraw.Draw(canvas)
    for stroke in strokes:
        pen.line(stroke.ravel().tolist(), fill=255, width=max(1, round(width)))
        if width > 3:
            for x, y in stroke.tolist():
                pen.circle((x, y), (width - 1) / 2, fill=255)
