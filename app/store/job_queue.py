"""The job queue: adding jobs, and the transitions between `queued` and `running`."""

import json
from collections.abc import Sequence
from time import time
from typing import NamedTuple

from pydantic import BaseModel

from digitlab.app.errors import QueueFullError
from digitlab.app.store.database import Database, generate_id, get_timestamp
from digitlab.app.store.job_records import Job
from digitlab.app.store.jobs import JobRepository, finalize_job
from digitlab.app.store.people import CLASS, OWNER, check_quota

MAX_QUEUED_JOBS, MAX_QUEUED_STUDENT_JOBS = 100, 20
MAX_INTERRUPTIONS = 3


class JobRequest(NamedTuple):
    """A job's settings, its peak memory and storage in bytes, and whether one core is enough for it."""

    settings: BaseModel
    memory: int
    storage: int
    is_small: bool


class JobQueue:
    def __init__(self, database: Database, jobs: JobRepository) -> None:
        self.database, self._jobs = database, jobs

    def add(self, requests: Sequence[JobRequest], person: str = OWNER) -> list[Job]:
        """Queue all of `requests`, or none."""
        limit = MAX_QUEUED_JOBS if person in (OWNER, CLASS) else MAX_QUEUED_STUDENT_JOBS
        requests_by_id = {generate_id(): request for request in requests}
        with self.database.transaction(notify=True) as connection:
            sql = "SELECT count(*) FROM jobs WHERE status = 'queued' AND person = ?"
            if connection.execute(sql, (person,)).fetchone()[0] + len(requests) > limit:
                raise QueueFullError(f"At most {limit} of your jobs can be queued. Wait, or cancel some.")
            check_quota(self.database, person, sum(request.storage for request in requests))
            for id, (settings, *resources) in requests_by_id.items():
                connection.execute(
                    "INSERT INTO jobs (id, created, status, person, settings, memory, bytes, is_small) "
                    "VALUES (?, ?, 'queued', ?, ?, ?, ?, ?)",
                    (id, get_timestamp(), person, settings.model_dump_json(), *resources),
                )
            return [self._jobs.get(id) for id in requests_by_id]

    def mark_running(self, id: str) -> bool:
        """Return False if the job is no longer queued."""
        with self.database.transaction(durable=False, notify=True) as connection:
            sql = "UPDATE jobs SET status = 'running', started = ? WHERE id = ? AND status = 'queued'"
            return connection.execute(sql, (time(), id)).rowcount == 1

    def mark_preempted(self, id: str) -> None:
        with self.database.transaction(durable=False, notify=True) as connection:
            connection.execute(
                "UPDATE jobs SET status = 'queued', spent = spent + max(? - started, 0.001) "
                "WHERE id = ? AND status = 'running'",
                (time(), id),
            )

    def mark_interrupted(self, id: str) -> None:
        """Requeue a running job whose process has died, or fail it if that keeps happening at the same step."""
        with self.database.transaction(notify=True) as connection:
            for row in self.database.query("SELECT * FROM jobs WHERE id = ? AND status = 'running'", id):
                step = json.loads(row["latest"]).get("step", 0)
                interruptions = 0 if step > row["furthest"] else row["interruptions"] + 1
                sql = "UPDATE jobs SET status = 'queued', furthest = max(furthest, ?), interruptions = ? WHERE id = ?"
                connection.execute(sql, (step, interruptions, id))
                if interruptions == MAX_INTERRUPTIONS:
                    error = "Training was interrupted three times with no progress. It may need more memory."
                    finalize_job(connection, id, "failed", error)
