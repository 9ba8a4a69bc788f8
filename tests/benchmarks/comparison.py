"""Running digitlab and a peer in separate processes, and printing the ratio of their times.

A benchmark returns a tuple: its seconds, then optionally an accuracy, and then optionally its FLOP/s.
"""

from contextlib import ExitStack
from functools import cache, partial
from importlib import import_module
from statistics import median

from harness import create_isolated_executor, format_duration, print_row, run_interleaved


def print_comparison(title, target_ratio, results, format_check, format_time=format_duration):
    """Print digitlab's `results` against the peer's fastest configuration. Each ratio pairs the runs of one round."""
    seconds = {name: [result[0] for result in runs] for name, runs in results.items()}
    digitlab_seconds = seconds.pop("digitlab")
    peer = min(seconds, key=lambda name: median(seconds[name]))
    ratios = [
        peer_time / digitlab_time for peer_time, digitlab_time in zip(seconds[peer], digitlab_seconds, strict=True)
    ]
    flops = [result[2] for result in results["digitlab"] if len(result) > 2]
    print_row(
        title,
        format_time(median(digitlab_seconds)),
        f"{format_time(median(seconds[peer]))} ({peer})",
        f"**{median(ratios):.2f}×**",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
        f"{target_ratio}×" if target_ratio else "",
        f"{median(flops) / get_peak_flops():.0%}" if flops else "",
        "; ".join(filter(None, (format_check(results[name]) for name in ("digitlab", peer)))),
    )


def run_in_processes(calls, round_count):
    """Run each of the named `calls` in its own process, which alone imports its module.

    A call is ("module.function", *arguments). The round index is appended to the arguments.
    """
    with ExitStack() as stack:
        benchmarks = {
            name: partial(_call_in_executor, stack.enter_context(create_isolated_executor()), *call)
            for name, call in calls.items()
        }
        return run_interleaved(benchmarks, round_count)


@cache
def get_peak_flops():
    with create_isolated_executor() as executor:
        return _call_in_executor(executor, "digitlab_training.measure_peak_flops")


def _call_in_executor(executor, *call):
    return executor.submit(_call_by_name, *call).result()


def _call_by_name(qualified_name, *arguments):
    module_name, function_name = qualified_name.split(".")
    return getattr(import_module(module_name), function_name)(*arguments)
