"""A job and its history, as the API gives them."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from digitlab.app.store.people import Owned

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE_STATUSES = ("queued", "running")


class HistoryPoint(BaseModel):
    """All points of a job are measured on the same samples, whose sizes are the fields that end in `_images`."""

    step: int
    epoch: float
    progress: float
    train_seconds: float
    cost: float
    train_accuracy: float
    validation_accuracy: float | None
    test_accuracy: float | None
    train_images: int | None = None
    validation_images: int | None = None
    test_images: int | None = None
    seconds_left: float | None
    train_cost: float | None = None
    validation_cost: float | None = None
    test_cost: float | None = Field(
        None, description="Without the L2 penalty, like `train_cost` and `validation_cost`."
    )
    gradient_sizes: list[float] = Field([], description="The mean ‖δ‖ of each dense layer and convolution.")


class JobSummary(Owned):
    """The metrics are those of the latest history point until the job has succeeded, and then of whole splits."""

    id: str
    name: str
    created: str
    status: Status
    place: int | None = Field(None, description="Its position in the queue, from 1, while it is queued.")
    settings: dict[str, Any]
    progress: float = Field(0, description="From 0 to 1.")
    cost: float | None = None
    train_accuracy: float | None = None
    validation_accuracy: float | None = None
    test_accuracy: float | None = None
    train_images: int | None = Field(None, description="How many images `cost` and `train_accuracy` were measured on.")
    validation_images: int | None = None
    test_images: int | None = None
    train_cost: float | None = None
    validation_cost: float | None = None
    test_cost: float | None = None
    best_epoch: float | None = Field(None, description="With `patience`: the epoch whose weights were kept.")
    train_seconds: float = Field(0, description="Time spent on training, without loading and evaluation.")
    seconds_left: float | None = None
    model: str | None = Field(description="The id of its model, also if it was cancelled, until that is deleted.")
    error: str | None = Field(description="Why it failed, or that the time limit stopped it.")


class Job(JobSummary):
    history: list[HistoryPoint]


def get_job_name(settings: dict[str, Any]) -> str:
    return str(settings["name"] or f"my {settings['preset']}")


def get_stopped_checkpoint_path(home_directory: Path, job_id: str) -> Path:
    """Return where a job that has ended keeps its checkpoint, if it can be resumed."""
    return home_directory / "stopped" / f"{job_id}.checkpoint"
