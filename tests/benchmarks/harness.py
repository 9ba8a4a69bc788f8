"""Timing, process isolation and Markdown table output for the benchmarks."""

import subprocess
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter


def measure_seconds(function, *arguments, **options):
    start_time = perf_counter()
    function(*arguments, **options)
    return perf_counter() - start_time


def run_command(*command):
    """Return the standard output of `command`, or exit if it fails."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"{command[0]} failed with exit status {result.returncode}:\n{result.stderr}")
    return result.stdout


def create_isolated_executor():
    """Return an executor with one spawned process, so that no benchmark inherits another's threads or allocator."""
    return ProcessPoolExecutor(1, get_context("spawn"))


def run_interleaved(benchmarks, round_count):
    """Call each function in `benchmarks` with each round index, and return the lists of results by name.

    The order of the calls is reversed in every second round.
    """
    results = {name: [] for name in benchmarks}
    for round_index in range(round_count):
        for name in list(benchmarks)[:: -1 if round_index % 2 else 1]:
            results[name].append(benchmarks[name](round_index))
    return results


def format_duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
