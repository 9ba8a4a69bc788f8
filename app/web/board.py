"""The leaderboard: each person's best model, scored on MNIST and on the class's drawings."""

import asyncio
from contextlib import suppress
from functools import lru_cache
from time import monotonic

import numpy as np
from anyio import CapacityLimiter, to_thread
from pydantic import BaseModel, Field

from digitlab.app.errors import ConflictError, NotFoundError
from digitlab.app.store.people import Owned
from digitlab.app.store.store import Store
from digitlab.model.arrays import Array
from digitlab.model.core.dataset import Split
from digitlab.model.core.evaluation import evaluate
from digitlab.model.inspection.display import ImageRows, round_for_display

MAX_HARD_DIGITS = 12
BASELINE_MODELS = ("nielsen", "best")
SCORING_TIMEOUT_SECONDS = 3.0

_scoring_limiter = CapacityLimiter(2)  # A model takes one thread at most, so a large one cannot block the others.


class Standing(Owned):
    model: str
    name: str
    mnist_accuracy: float | None
    class_accuracy: float | None = Field(description="Null without drawings, and while the model is being scored.")


class HardDigit(BaseModel):
    id: int
    label: int
    pixels: ImageRows
    fooled: int = Field(description="How many of the models misclassify it.")
    answer: int = Field(description="The most frequent wrong prediction.")


class Board(BaseModel):
    drawings: int
    standings: list[Standing] = Field(description="Best first. Includes two shipped models as baselines.")
    hardest: list[HardDigit]


class _ModelScorer:
    """Classifies each drawing once, in a background task that all requests share. Models and drawings are immutable."""

    def __init__(self, store: Store, model_id: str) -> None:
        self.store, self.model_id = store, model_id
        self.predictions: dict[int, int] = {}  # By drawing id.
        self.task: asyncio.Task[None] | None = None
        self.deadline = 0.0

    async def get_predictions(self, drawing_ids: tuple[int, ...], split: Split) -> list[int] | None:
        """Return one digit for each drawing, or None if the task has run for over SCORING_TIMEOUT_SECONDS."""
        while missing := {id: index for index, id in enumerate(drawing_ids) if id not in self.predictions}:
            if self.task is None or self.task.done():
                work = to_thread.run_sync(
                    self._classify_drawings, missing, split, abandon_on_cancel=True, limiter=_scoring_limiter
                )
                self.task, self.deadline = asyncio.create_task(work), monotonic() + SCORING_TIMEOUT_SECONDS
                self.task.add_done_callback(asyncio.Task.exception)  # Not logged if it fails after the timeout.
            finished, _ = await asyncio.wait([self.task], timeout=self.deadline - monotonic())
            if not finished:
                return None
            finished.pop().result()  # Raises the task's exception.
        return [self.predictions[id] for id in drawing_ids]

    def _classify_drawings(self, indices: dict[int, int], split: Split) -> None:
        """`indices` maps drawing ids to indices in `split`."""
        evaluation = evaluate(self.store.models.load(self.model_id), split[np.array([*indices.values()])])
        self.predictions.update(zip(indices, evaluation.answers.tolist(), strict=True))


_get_scorer = lru_cache(maxsize=256)(_ModelScorer)


async def build_board(store: Store) -> Board:
    """A person's best model is selected on MNIST, because selecting on the class's drawings would bias that score."""
    drawing_ids, split = await to_thread.run_sync(store.handwriting.load_with_ids)
    records = await to_thread.run_sync(
        lambda: [*store.models.list_best_per_person(), *map(store.models.get, BASELINE_MODELS)]
    )
    requests = [_get_scorer(store, record.id).get_predictions(drawing_ids, split) for record in records]
    standings, scored_rows = [], []
    for record, result in zip(records, await asyncio.gather(*requests, return_exceptions=True), strict=True):
        with suppress(ConflictError, NotFoundError, MemoryError):  # Damaged, just deleted, or too large.
            if isinstance(result, BaseException):
                raise result
            fields = record.model_dump(include={"person", "person_name", "name", "mnist_accuracy"})
            class_accuracy = float(np.mean(result == split.labels)) if result else None
            standings.append(Standing(**fields, model=record.id, class_accuracy=class_accuracy))
            scored_rows += [result] if result else []
    standings.sort(key=lambda standing: (standing.class_accuracy or 0, standing.mnist_accuracy or 0), reverse=True)
    hardest = _find_hardest_digits(np.array(scored_rows), drawing_ids, split) if scored_rows else []
    return Board(drawings=len(drawing_ids), standings=standings, hardest=hardest)


def _find_hardest_digits(predictions: Array, drawing_ids: tuple[int, ...], split: Split) -> list[HardDigit]:
    """`predictions` is (models, drawings)."""
    is_wrong = predictions != split.labels
    error_counts = is_wrong.sum(axis=0)
    return [
        HardDigit(
            id=drawing_ids[index],
            label=split.labels[index],
            pixels=round_for_display(split.images[index] / 255).tolist(),
            fooled=error_counts[index],
            answer=int(np.bincount(predictions[is_wrong[:, index], index]).argmax()),
        )
        for index in np.argsort(-error_counts, kind="stable")[:MAX_HARD_DIGITS]
        if error_counts[index]
    ]
