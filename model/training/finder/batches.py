"""Batches of scenes, made in other processes while the network learns."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from functools import lru_cache
from itertools import count

import numpy as np

from digitlab.model.arrays import Array, Shape
from digitlab.model.reading.outputs import CELL, contrast
from digitlab.model.synthesis import layouts
from digitlab.model.synthesis.dice import Dice
from digitlab.model.synthesis.glyphs import Stock
from digitlab.model.synthesis.scenes import make_scene
from digitlab.model.training.finder.targets import targets_of

Parts = tuple[list[Array], list[Array]]

MAKERS, MADE_AHEAD = 2, 4
# Making a batch takes half as long as learning from it, so it is shown again after so many new ones.
ECHOES = (0, 50, 150)
_stock: Stock


def batches(stock: Stock, first_step: int) -> Iterator[Parts]:
    """Yield inputs and targets without end. Each step's scenes follow from its number."""
    with ProcessPoolExecutor(MAKERS, initializer=_prepare, initargs=(stock,)) as makers:

        @lru_cache(3 * max(ECHOES))
        def order(number: int) -> Future[Parts]:
            return makers.submit(_batch, number % 2**32)

        def for_step(step: int) -> Future[Parts]:
            newest, turn = divmod(step, len(ECHOES))
            return order(newest - ECHOES[turn])

        for step in count(first_step):
            for_step(step + MADE_AHEAD * len(ECHOES))
            yield for_step(step).result()


def _prepare(stock: Stock) -> None:
    global _stock
    _stock = stock
    if sys.platform != "win32":
        os.nice(5)  # So that making scenes fills the gaps that learning leaves.


def _batch(seed: int) -> Parts:
    """Frames come in all shapes, because a real picture may end right beside its writing.

    One thread takes the single characters and the lines, and the other the pages, which are as much work.
    """
    dice = Dice(seed)
    side, line_rows, page_rows = (
        dice.choice([4, 5, 5, 6, 7, 8, 10, 11]),
        dice.choice([4, 5, 5, 6, 7]),
        dice.randint(9, 15),
    )
    lone_cells = side, max(3, side + dice.randint(-2, 2))
    pages = dice.choices([layouts.page, layouts.table, layouts.boxes], (58, 34, 8), k=8)
    parts = (
        _part(dice, lone_cells, [layouts.lone] * (4 * round(140 / side / lone_cells[1] + 0.3))),
        _part(dice, (page_rows, 230 // page_rows), pages, may_turn=True),
        _part(dice, (line_rows, 80 // line_rows), [layouts.line] * 16),
    )
    return [x for x, _ in parts], [y for _, y in parts]


def _part(dice: Dice, cells: Shape, chosen: Sequence[layouts.Layout], *, may_turn: bool = False) -> tuple[Array, Array]:
    shapes = (tuple(CELL * length - dice.randrange(CELL) for length in cells) for _ in chosen)
    scenes = [make_scene(dice, _stock, shape, layout, may_turn) for shape, layout in zip(shapes, chosen, strict=True)]
    x = np.stack([contrast(scene.grey)[:, None] for scene in scenes], axis=-1)
    return x, np.stack([targets_of(scene) for scene in scenes], axis=-1)
