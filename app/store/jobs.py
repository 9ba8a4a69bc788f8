"""The repository of jobs, their histories and their snapshots."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel

from digitlab.app.errors import ConflictError, NotFoundError
from digitlab.app.fair_share import ActiveJob, sort_queue
from digitlab.app.store.database import PAGE_SIZE, Database, Listing, generate_id, get_timestamp
from digitlab.app.store.job_records import (
    HistoryPoint,
    Job,
    JobSummary,
    Status,
    get_job_name,
    get_stopped_checkpoint_path,
)
from digitlab.app.store.models import ModelRepository
from digitlab.app.store.people import OWNER
from digitlab.model.core import model_file
from digitlab.model.core.model import Model
from digitlab.model.names import MAX_NAME_LENGTH


class JobRepository:
    def __init__(self, database: Database, models: ModelRepository) -> None:
        self.database, self._models = database, models

    def add_running(self, settings: BaseModel, id: str | None = None) -> str:
        """Add a job of the owner's that bypasses the queue, and return its id."""
        row = (id or generate_id(), get_timestamp(), settings.model_dump_json())
        with self.database.transaction() as connection:
            connection.execute("INSERT INTO jobs (id, created, settings, status) VALUES (?, ?, ?, 'running')", row)
        return row[0]

    def get(self, id: str) -> Job:
        return Job(**dict(self.get_summary(id)), history=self.get_history(id))

    def get_summary(self, id: str) -> JobSummary:
        if row := self.database.fetch_row("jobs", "id", id):
            return self._build_summaries([row])[0]
        raise NotFoundError(f"There is no job {id[:MAX_NAME_LENGTH]!r}.")

    def get_owner_id(self, id: str) -> str:
        return str(self.get_summary(id).person)

    def get_history(self, id: str, after_step: int = -1) -> list[HistoryPoint]:
        rows = self.database.query("SELECT point FROM points WHERE job = ? AND step > ? ORDER BY step", id, after_step)
        return [HistoryPoint.model_validate_json(row["point"]) for row in rows]

    def get_active_statuses(self) -> dict[str, Status]:
        """Return the status of each queued or running job, by id."""
        rows = self.database.query("SELECT id, status FROM jobs WHERE status IN ('queued', 'running')")
        return {row["id"]: row["status"] for row in rows}

    def is_cancelled_or_deleted(self, id: str) -> bool:
        return not self.database.query("SELECT 1 FROM jobs WHERE id = ? AND status != 'cancelled'", id)

    def list_active(self) -> Sequence[ActiveJob]:
        """Return the input of the scheduling policy, oldest first. Jobs that bypass the queue are left out."""
        sql = """
        SELECT id, person, person = ?, status = 'running', is_small,
            json_extract(settings, '$.optimizer') IN ('tnc', 'lbfgs'), memory, coalesce(started, 0), spent,
            (SELECT coalesce(max(started), 0) FROM jobs AS other WHERE other.person = jobs.person)
        FROM jobs WHERE status = 'queued' OR (status = 'running' AND started IS NOT NULL) ORDER BY number
        """
        return [ActiveJob(*row) for row in self.database.query(sql, OWNER)]

    def list(self, limit: int = PAGE_SIZE, before: int | None = None, person: str | None = None) -> Listing[JobSummary]:
        page = self.database.fetch_page("jobs", limit, before, person and [person])
        return Listing([*self._build_summaries(page.items)], page.before)

    def _build_summaries(self, rows: Sequence[sqlite3.Row]) -> Sequence[JobSummary]:
        queue = sort_queue(self.list_active()) if any(row["status"] == "queued" for row in rows) else []
        positions = {job.id: position for position, job in enumerate(queue, 1)}
        return [_build_summary(row, positions.get(row["id"])) for row in rows]

    def add_point(self, id: str, point: HistoryPoint, snapshot: Model | None) -> None:
        """Add a history point. It replaces those that an interrupted attempt reported from its step on."""
        point_json, content = point.model_dump_json(), snapshot and model_file.encode_model(snapshot)
        with self.database.transaction(durable=False) as connection:
            _update_active_job(connection, id, "latest", point_json)
            connection.execute("DELETE FROM points WHERE job = ? AND step >= ?", (id, point.step))
            connection.execute("INSERT INTO points VALUES (?, ?, ?)", (id, point.step, point_json))
            if content:
                connection.execute("REPLACE INTO snapshots VALUES (?, ?, ?)", (id, point.step, content))
        self.database.notifier.publish(id)

    def mark_succeeded(self, id: str, model: Model) -> None:
        with self._models.add_for_job(id, model, self.get_owner_id(id)) as connection:
            _update_active_job(connection, id, "model", id)
            sql = "UPDATE jobs SET latest = json_patch(latest, ?) WHERE id = ?"
            connection.execute(sql, (json.dumps(model.scores), id))
            finalize_job(connection, id, "succeeded")

    def mark_failed(self, id: str, error: str) -> bool:
        """Return False if the job had already ended."""
        with self.database.transaction(notify=True) as connection:
            return finalize_job(connection, id, "failed", error)

    def cancel(self, id: str, reason: str | None = None) -> None:
        """Keep the latest snapshot as the job's model. A job that has already ended is unchanged."""
        sql = "SELECT content, point FROM snapshots LEFT JOIN points USING (job, step) WHERE job = ?"
        for content, point in self.database.query(sql, id):
            model, person = model_file.decode_model(content), self.get_owner_id(id)
            suffix = f", stopped at {json.loads(point)['progress']:.0%}" if point else ", stopped"
            model.name = model.name[: MAX_NAME_LENGTH - len(suffix)] + suffix
            with suppress(ConflictError), self._models.add_for_job(id, model, person) as connection:
                _update_active_job(connection, id, "model", id)
                finalize_job(connection, id, "cancelled", reason)
            return
        with self.database.transaction(notify=True) as connection:
            finalize_job(connection, id, "cancelled", reason)

    def delete(self, id: str) -> None:
        """Delete a job, which also stops it. Its model is kept."""
        checkpoint = get_stopped_checkpoint_path(self.database.directory, self.get_summary(id).id)
        self.database.delete_rows("DELETE FROM jobs WHERE id = ?", id, file=checkpoint)
        self.database.notifier.publish()

    def delete_all_owned_by(self, person: str) -> None:
        for (id,) in self.database.query("SELECT id FROM jobs WHERE person = ?", person):
            with suppress(NotFoundError):
                self.delete(id)


def _update_active_job(connection: sqlite3.Connection, id: str, column: str, value: str) -> None:
    """A preempted job is already `queued` while its worker finishes a step."""
    sql = f"UPDATE jobs SET {column} = ? WHERE id = ? AND status IN ('queued', 'running')"
    if not connection.execute(sql, (value, id)).rowcount:
        raise ConflictError(f"Job {id} has ended.")


def finalize_job(connection: sqlite3.Connection, id: str, status: Status, error: str | None = None) -> bool:
    """Set a final status. Return False if the job had already ended."""
    connection.execute("DELETE FROM snapshots WHERE job = ?", (id,))
    size = "SELECT total(length(point)) FROM points WHERE job = id"  # Replaces the estimate in the quota.
    sql = f"UPDATE jobs SET status = ?, error = ?, bytes = ({size}) WHERE id = ? AND status IN ('queued', 'running')"
    return connection.execute(sql, (status, error, id)).rowcount == 1


def _build_summary(row: sqlite3.Row, position: int | None) -> JobSummary:
    settings, latest = json.loads(row["settings"]), json.loads(row["latest"])
    if row["status"] not in ("running", "succeeded"):
        latest.pop("seconds_left", None)
    derived_fields = {"settings": settings, "name": get_job_name(settings), "place": position}
    return JobSummary.model_validate(dict(row) | latest | derived_fields)
