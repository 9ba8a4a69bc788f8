"""The fair-share scheduling policy, as pure functions of the queued and running jobs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

MAX_TOTAL_MEMORY = 4 * 2**30
TIME_SLICE_SECONDS = 8


@dataclass(frozen=True)
class ActiveJob:
    """A queued or running job. `memory` is its estimate in bytes, and times are in Unix time."""

    id: str
    person: str
    is_owners: bool
    is_running: bool
    is_small: bool
    is_full_batch: bool
    memory: int
    started_at: float  # The start of its latest time slice.
    previous_seconds: float  # The duration of its earlier time slices.
    person_started_at: float  # The latest start of any job of this person.


def sort_queue(jobs: Sequence[ActiveJob]) -> list[ActiveJob]:
    """Return the queued ones of `jobs`, which are oldest first, in round-robin order by person."""
    job_counts, keys = _count_running(jobs), {}
    for job in (job for job in jobs if not job.is_running):
        keys[job] = job_counts[job.person], job.previous_seconds > 0, job.person_started_at
        job_counts[job.person] += 1
    return sorted(keys, key=keys.__getitem__)


def select_jobs_to_start(jobs: Sequence[ActiveJob], core_count: int) -> list[ActiveJob]:
    running, selected = [job for job in jobs if job.is_running], list[ActiveJob]()
    for job in _list_eligible_jobs(jobs):
        concurrent = [*running, *selected, job]
        if len(concurrent) > core_count or sum(other.memory for other in concurrent) > MAX_TOTAL_MEMORY:
            break
        selected.append(job)
    return selected


def select_job_to_preempt(jobs: Sequence[ActiveJob], core_count: int, now: float) -> ActiveJob | None:
    """Return the running job that yields to the first eligible one in the queue, if any."""
    queue, running_counts = _list_eligible_jobs(jobs), _count_running(jobs)
    running = [job for job in jobs if job.is_running]
    if not queue or not running or select_jobs_to_start(jobs, core_count):
        return None
    head, surplus = queue[0], max(running, key=lambda job: (running_counts[job.person], job.started_at))
    if running_counts[surplus.person] > running_counts[head.person] + 1:
        return surplus
    if head.previous_seconds or running_counts[head.person]:  # Otherwise jobs would preempt each other forever.
        return None
    expired = (job for job in running if not job.is_owners and now - job.started_at > TIME_SLICE_SECONDS)
    return min(expired, key=lambda job: job.started_at, default=None)


def select_jobs_to_evict(jobs: Sequence[ActiveJob], suspended_ids: set[str]) -> list[ActiveJob]:
    """Return the suspended jobs whose memory the running ones need. Those with the least work to lose go first."""
    free_memory, evicted = MAX_TOTAL_MEMORY - sum(job.memory for job in jobs if job.is_running), []
    for job in sorted((job for job in jobs if job.id in suspended_ids), key=lambda job: -job.previous_seconds):
        if job.memory <= free_memory:
            free_memory -= job.memory
        else:
            evicted.append(job)
    return evicted


def _list_eligible_jobs(jobs: Sequence[ActiveJob]) -> list[ActiveJob]:
    """Filter the queue: one person's jobs start in order, and run concurrently only if all are small."""
    running, eligible, blocked_people = [job for job in jobs if job.is_running], list[ActiveJob](), set[str]()
    for job in sort_queue(jobs):
        is_small = [other.is_small for other in (*running, *eligible, job) if other.person == job.person]
        if job.person in blocked_people or (len(is_small) > 1 and not all(is_small)):
            blocked_people.add(job.person)
        else:
            eligible.append(job)
    return eligible


def _count_running(jobs: Sequence[ActiveJob]) -> Counter[str]:
    return Counter(job.person for job in jobs if job.is_running)
