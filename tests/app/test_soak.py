"""A class at work. Set DIGITLAB_SOAK_SECONDS=600 for the long run."""

import asyncio
import os
import random
import time

import httpx
import numpy as np
import psutil
import pytest

pytestmark = pytest.mark.long

SECONDS = float(os.environ.get("DIGITLAB_SOAK_SECONDS", 0))
PEOPLE = 30
DRAWINGS = 40  # From each, in a half of the short run. Counted, not timed, so that a busy machine does as much.
MAX_GROWTH_MEGABYTES = 8


async def send_drawings(client, rng, should_continue, latencies):
    while should_continue(len(latencies) / PEOPLE):
        strokes = [[[x + rng.gauss(0, 4), y + rng.gauss(0, 4)] for x, y in [(10, 10), (70, 10), (35, 100)]]]
        started_at = time.monotonic()
        response = await client.post("/api/predict", json={"strokes": strokes, "images": True})
        latencies.append(time.monotonic() - started_at)
        assert response.raise_for_status().json()["digits"]
        await asyncio.sleep(rng.uniform(0.2, 0.8) if SECONDS else 0)


async def submit_jobs(client, rng, should_continue, latencies):
    """Some jobs are awaited, and some are cancelled after a random number of polls."""
    while should_continue(len(latencies) / PEOPLE):
        response = await client.post("/api/jobs", json={"preset": rng.choice(["ng", "nielsen", "quick"])})
        address, polls_left = response.raise_for_status().headers["location"], rng.randrange(1, 60)
        while (job := (await client.get(address)).json())["status"] in ("queued", "running"):
            if (polls_left := polls_left - 1) < 0 or not should_continue(len(latencies) / PEOPLE):
                (await client.post(f"{address}/cancel")).raise_for_status()
            await asyncio.sleep(2 if SECONDS else 0.5)
        assert job["status"] in ("cancelled", "succeeded"), job["error"]
        assert "event: end" in (await client.get(f"{address}/events")).text


def test_thirty_people_draw_and_train(start_server):
    server = start_server(require_token=True)
    student_headers = [server.join(f"Student {number}").headers for number in range(PEOPLE)]

    async def simulate_student(headers, seed, *shared):
        async with httpx.AsyncClient(
            base_url=server.url, headers=headers, timeout=120, trust_env=False, verify=False
        ) as client:
            await asyncio.gather(*(work(client, random.Random(seed), *shared) for work in (send_drawings, submit_jobs)))

    async def run_half():
        latencies, end = [], time.monotonic() + SECONDS / 2

        def should_continue(drawings):
            return time.monotonic() < end or drawings < DRAWINGS

        await asyncio.gather(
            *(
                simulate_student(headers, seed, should_continue, latencies)
                for seed, headers in enumerate(student_headers)
            )
        )
        return psutil.Process(server.process.pid).memory_info().rss / 2**20, np.percentile(latencies, 99)

    (early, _), (late, wait) = asyncio.run(run_half()), asyncio.run(run_half())
    print(f"The server took {early:.0f} MB at half time and {late:.0f} MB at the end. p99: {wait * 1000:.0f} ms.")
    assert late - early < MAX_GROWTH_MEGABYTES
    assert server.output.endswith("Press Ctrl-C to stop.\n")
