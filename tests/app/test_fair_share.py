"""The scheduling policy. A job's id is a person's letter and a number. A capital means running since that time."""

import pytest

from digitlab.app.fair_share import (
    MAX_TOTAL_MEMORY,
    TIME_SLICE_SECONDS,
    ActiveJob,
    select_job_to_preempt,
    select_jobs_to_evict,
    select_jobs_to_start,
    sort_queue,
)

EARLY, LATE = 3, TIME_SLICE_SECONDS + 5
DEFAULTS = {"is_owners": False, "is_small": True, "is_full_batch": False, "memory": 0}
DEFAULTS |= {"previous_seconds": 0, "person_started_at": 0}


def create_jobs(ids, **fields):
    return [
        ActiveJob(id, id[0].lower(), is_running=id[0].isupper(), started_at=int(id[1]), **DEFAULTS | fields)
        for id in ids.split()
    ]


def join_ids(jobs):
    return " ".join(job.id for job in jobs)


def test_the_queue_is_round_robin_by_person():
    assert join_ids(sort_queue(create_jobs("a1 a2 a3 b1 b2 c1"))) == "a1 b1 c1 a2 b2 a3"
    assert join_ids(sort_queue(create_jobs("a1", previous_seconds=9) + create_jobs("b1"))) == "b1 a1"


@pytest.mark.parametrize(
    ("jobs", "core_count", "expected"),
    [
        (create_jobs("A1 a2 b1"), 2, "b1"),
        (create_jobs("a1 a2 a3"), 2, "a1 a2"),
        (create_jobs("a1 a2 b1", is_small=False), 4, "a1 b1"),
        (create_jobs("A1") + create_jobs("a2", is_small=False) + create_jobs("a3"), 4, ""),
        (create_jobs("a1 b1 c1", memory=MAX_TOTAL_MEMORY // 2), 4, "a1 b1"),
        (create_jobs("a1", person_started_at=5) + create_jobs("b1", person_started_at=3), 1, "b1"),
    ],
)
def test_jobs_start_within_the_cores_and_the_memory(jobs, core_count, expected):
    assert join_ids(select_jobs_to_start(jobs, core_count)) == expected


@pytest.mark.parametrize(
    ("jobs", "now", "expected"),
    [
        (create_jobs("A1 A2 b1"), EARLY, "A2"),
        (create_jobs("A1 A2 a3"), LATE, None),
        (create_jobs("A1 b1"), LATE, None),
        (create_jobs("A1 B2 c1"), EARLY, None),
        (create_jobs("A1 B2 c1"), LATE, "A1"),
        (create_jobs("A1 B2 c1", is_full_batch=True), LATE, "A1"),
        (create_jobs("A1", is_owners=True) + create_jobs("B2 c1"), LATE, "B2"),
        (create_jobs("A1 B2") + create_jobs("c1", previous_seconds=9), LATE, None),
    ],
)
def test_preemption_on_two_cores(jobs, now, expected):
    job = select_job_to_preempt(jobs, 2, now)
    assert (job and job.id) == expected


def test_no_job_is_preempted_for_one_that_waits_for_its_owners_large_job():
    """The preempted job would restart on the free core, and be preempted again."""
    assert select_job_to_preempt(create_jobs("A1 A2 A3") + create_jobs("B1 b2", is_small=False), 4, LATE) is None


def test_the_suspended_job_with_the_least_work_is_evicted():
    half = {"memory": MAX_TOTAL_MEMORY // 2}
    suspended = create_jobs("a1", previous_seconds=9, **half) + create_jobs("b1", previous_seconds=90, **half)
    assert join_ids(select_jobs_to_evict(suspended + create_jobs("c1", **half), {"a1", "b1"})) == ""
    assert join_ids(select_jobs_to_evict(suspended + create_jobs("C1", **half), {"a1", "b1"})) == "a1"
