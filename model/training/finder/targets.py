"""What the finder should say about a scene, and the loss that holds it to that."""

from math import ceil
from typing import ClassVar

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.network.layers import sigmoid
from digitlab.model.network.losses import Loss, log_softmax, softmax, softplus
from digitlab.model.reading.outputs import (
    BEST_SIZE,
    CELL,
    CENTRE,
    CLASS,
    CLASSES,
    EXTENT,
    INK,
    JOINS,
    OFFSET,
    SMALLEST,
    SPOT,
    TURNS,
)
from digitlab.model.synthesis.scenes import Scene

# Targets have the outputs' channels as far as TURNS. Then come the right turn and class, and how much each part counts.
TURN, NAME, CENTRE_WEIGHT, OFFSET_WEIGHT, NEAR_WEIGHT, CLASS_WEIGHT, INK_WEIGHT = range(TURNS.start, TURNS.start + 7)


def targets_of(scene: Scene) -> Array:
    """Return (cell rows, channels × 4, cell columns)."""
    height, width = scene.grey.shape
    rows, columns = (2 * ceil(length / CELL) for length in (height, width))
    y = np.zeros((INK_WEIGHT + 1, rows, columns), np.float32)
    y[CENTRE_WEIGHT] = 1
    if scene.ink is not None:
        ink = np.pad(scene.ink, ((0, -height % CELL), (0, -width % CELL)))
        quarters = (ink[::2, ::2] + ink[1::2, ::2] + ink[::2, 1::2] + ink[1::2, 1::2]) / min(1, 2 * scene.pen_width)
        y[INK] = quarters.clip(max=1).reshape(rows, 2, columns, 2).transpose(1, 3, 0, 2).reshape(4, rows, columns)
        y[INK_WEIGHT] = 0.1
    if any(character.name for character in scene.characters):
        _mark_characters(y, scene)
    cells = y.reshape(-1, rows // 2, 2, columns // 2, 2).transpose(1, 0, 2, 4, 3)  # The reverse of `by_spot`.
    return cells.reshape(rows // 2, -1, columns // 2)


def _mark_characters(y: Array, scene: Scene) -> None:
    characters = [character for character in scene.characters if character.name]
    counts = [len(character.points) for character in characters]
    points, starts = np.concatenate([character.points for character in characters]), np.cumsum([0, *counts[:-1]])
    xy = np.array([points.real, points.imag], np.float32)
    low, high = np.minimum.reduceat(xy, starts, axis=1), np.maximum.reduceat(xy, starts, axis=1)
    middle, extent = (low + high) / 2, high - low + np.float32(scene.pen_width)
    in_frame = (xy >= 0).all(axis=0) & (xy[0] < scene.grey.shape[1]) & (xy[1] < len(scene.grey))
    visible = np.add.reduceat(in_frame, starts, dtype=np.float32) / counts
    size, name, *joins = np.array(
        [(one.size, CLASSES.index(one.name or ""), one.joins_left, one.joins_right) for one in characters], np.float32
    ).T

    # Each spot speaks for the nearest character. Around its middle lies a plateau, with a valley to the next.
    across, down = (
        ((np.arange(count, dtype=np.float32) + 0.5) * SPOT - middle[axis, :, None])
        for axis, count in enumerate(y.shape[:0:-1])
    )
    reach = np.maximum(0.17 * extent + 1.5, 3.6)[..., None]
    distances = np.sqrt(np.square(across / reach[0])[:, None] + np.square(down / reach[1])[..., None])
    owner, nearest = distances.argmin(axis=0), distances.min(axis=0)
    closeness = (2.4 - 1.7 * nearest).clip(0, 1)
    if len(characters) > 1:
        closeness *= (1.5 * (np.partition(distances, 1, axis=0)[1] - nearest)).clip(0, 1)
    clear, cut_off = (visible > 0.75) & (size > 0.85 * SMALLEST), visible < 0.5
    y[CENTRE] = closeness * clear[owner]
    y[CENTRE_WEIGHT] = (nearest > 2) | (clear | cut_off)[owner]

    # Further out, a spot speaks for the character whose ink it holds.
    near = (1.8 - nearest).clip(0, 1) * clear[owner] * (closeness + 0.2)
    inked, (x_spots, y_spots) = np.full(owner.shape, -1), (xy[:, in_frame] // SPOT).astype(int)
    inked[y_spots, x_spots] = np.repeat(np.arange(len(characters)), counts)[in_frame]
    near *= 4 / (np.bincount(owner.ravel(), near.ravel(), len(characters)) + 2)[owner]  # A dot counts like a digit.
    owner = np.where((closeness == 0) & (inked >= 0), inked, owner)
    rows, columns = np.ogrid[: len(owner), : owner.shape[1]]
    y[OFFSET] = -across[owner, columns] / CELL, -down[owner, rows] / CELL
    y[EXTENT] = np.log(np.array([*extent + 2, size]) / BEST_SIZE)[:, owner]
    y[JOINS], y[NAME], y[TURN] = np.array(joins)[:, owner], name[owner], scene.turns
    y[NEAR_WEIGHT], y[OFFSET_WEIGHT] = near, 0.6 * near + 0.06 * (inked >= 0) * clear[owner]
    y[CLASS_WEIGHT] = 1.5 * near * (scene.turns == 0)


class FinderLoss(Loss):
    """Cross-entropy for each question with a yes or a choice, and a rounded |error| for each measure."""

    name: ClassVar = "finder"  # type: ignore[assignment]
    ROUNDING = 0.1

    def compute_total(self, z: Array, y: Array) -> float:
        z, y = self._by_channel(z), self._by_channel(y)
        losses = [(softplus(z[part]) - y[part] * z[part]) * weight for part, weight in self._questions(y)]
        losses += [np.hypot(z[part] - y[part], self.ROUNDING) * weight for part, weight in self._measures(y)]
        losses += [-log_softmax(z[part]) * right * weight for part, right, weight in self._choices(y)]
        return sum(float(np.sum(loss, dtype=np.float64)) for loss in losses)

    def compute_delta(self, z: Array, y: Array) -> Array:
        deltas = np.empty(z.shape, z.dtype)  # In one block, however z lies, so that its channels are a view.
        z, y, delta = self._by_channel(z), self._by_channel(y), self._by_channel(deltas)
        for part, weight in self._questions(y):
            delta[part] = (sigmoid(z[part]) - y[part]) * weight
        for part, weight in self._measures(y):
            error = z[part] - y[part]
            delta[part] = error / np.sqrt(error * error + self.ROUNDING**2) * weight
        for part, right, weight in self._choices(y):
            delta[part] = (softmax(z[part]) - right) * weight
        return deltas

    @staticmethod
    def _by_channel(values: Array) -> Array:
        return values.reshape(len(values), values.shape[1] // 4, -1).swapaxes(0, 1)

    @staticmethod
    def _questions(y: Array) -> list[tuple[int | slice, Array]]:
        return [(CENTRE, y[CENTRE_WEIGHT]), (JOINS, 0.5 * y[NEAR_WEIGHT]), (INK, y[INK_WEIGHT])]

    @staticmethod
    def _measures(y: Array) -> list[tuple[slice, Array]]:
        return [(OFFSET, y[OFFSET_WEIGHT]), (EXTENT, 0.4 * y[NEAR_WEIGHT])]

    @staticmethod
    def _choices(y: Array) -> list[tuple[slice, Array, Array]]:
        def chosen(part: slice, channel: int) -> Array:
            right: Array = np.arange(part.stop - part.start, dtype=np.float32)[:, None, None] == y[channel]
            return right

        return [(TURNS, chosen(TURNS, TURN), 0.5 * y[NEAR_WEIGHT]), (CLASS, chosen(CLASS, NAME), y[CLASS_WEIGHT])]
