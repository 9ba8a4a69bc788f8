"""The event stream of a job, driven by the store's change notifications."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi.sse import ServerSentEvent

from digitlab.app.errors import NotFoundError
from digitlab.app.store.job_records import ACTIVE_STATUSES, JobSummary
from digitlab.app.store.jobs import JobRepository
from digitlab.app.store.notifications import FALLBACK_SECONDS, QUEUE_CHANGED


class JobEventBroker:
    """Wakes the open streams of one server process. All methods run on its event loop."""

    def __init__(self, jobs: JobRepository) -> None:
        self._jobs, self._is_closed = jobs, False
        self._job_ids_by_wakeup: dict[asyncio.Event, str] = {}

    def wake_streams(self, changed_id: str = QUEUE_CHANGED) -> None:
        for wakeup, job_id in self._job_ids_by_wakeup.items():
            if changed_id in (job_id, QUEUE_CHANGED):
                wakeup.set()

    def close_streams(self) -> None:
        self._is_closed = True
        self.wake_streams()

    async def stream_events(self, job: JobSummary, last_step: int, with_status: bool) -> AsyncIterator[ServerSentEvent]:
        """Yield the history points after `last_step`, and the event `end` once the job has ended."""
        wakeup, sent_status = asyncio.Event(), None
        self._job_ids_by_wakeup[wakeup] = job.id
        try:
            while not self._is_closed:
                wakeup.clear()
                try:
                    job = self._jobs.get_summary(job.id)
                except NotFoundError:
                    job.status = "cancelled"
                if with_status and sent_status != (sent_status := (job.status, job.place)):
                    yield ServerSentEvent(data=job, event="status")
                for point in self._jobs.get_history(job.id, after_step=last_step):
                    last_step = point.step
                    yield ServerSentEvent(data=point, id=str(point.step))
                if job.status not in ACTIVE_STATUSES:
                    yield ServerSentEvent(data=job, event="end", id=str(max(last_step, 0)))
                    return
                with suppress(TimeoutError):
                    await asyncio.wait_for(wakeup.wait(), FALLBACK_SECONDS)
        finally:
            del self._job_ids_by_wakeup[wakeup]
