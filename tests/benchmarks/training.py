"""Training and batch inference, compared with scikit-learn and PyTorch."""

import json
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from comparison import get_peak_flops, print_comparison, run_in_processes
from harness import format_duration, measure_seconds, print_header, run_command, run_interleaved
from servers import DIGITLAB_EXECUTABLE

NIELSEN_EPOCHS = 3
THREAD_LIMITS = {"scikit-learn, one thread": 1, "scikit-learn, all threads": None}


def compare_nielsen_training(round_count):
    def format_epoch_time(seconds):
        return format_duration(seconds / NIELSEN_EPOCHS)

    digitlab = ("digitlab_training.train_model", {"preset": "nielsen", "epochs": NIELSEN_EPOCHS}, "test_accuracy")
    peers = {name: ("sklearn_training.train_nielsen", NIELSEN_EPOCHS, limit) for name, limit in THREAD_LIMITS.items()}
    results = run_in_processes({"digitlab": digitlab, **peers}, round_count)
    print_comparison("`nielsen`, per epoch", 5, results, format_accuracies, format_epoch_time)


def compare_ng_training(round_count):
    digitlab = ("digitlab_training.train_model", {"preset": "ng", "optimizer": "lbfgs"}, "train_accuracy")
    peers = {name: ("sklearn_training.train_ng", limit) for name, limit in THREAD_LIMITS.items()}
    results = run_in_processes({"digitlab": digitlab, **peers}, round_count)
    print_comparison("`ng` with `lbfgs`, 250 evaluations", 2, results, partial(format_accuracies, min_accuracy=0.991))


def compare_quick_training(round_count):
    calls = {
        "digitlab": ("digitlab_training.train_model", {"preset": "quick"}, "test_accuracy"),
        "PyTorch": ("torch_recipe.train_model",),
        "replica": ("torch_replica.train_model",),
    }
    results, format_check = run_in_processes(calls, round_count), partial(format_accuracies, min_accuracy=0.99)
    replica_results = {"digitlab": results["digitlab"], "PyTorch": results.pop("replica")}
    print_comparison("`quick`, to 99.0%", 2, results, format_check)
    print_comparison("`quick`, same network and recipe", 2, replica_results, format_check)


def compare_train_command(round_count):
    script = Path(__file__).with_name("torch_recipe.py")
    with TemporaryDirectory() as home:
        benchmarks = {
            "digitlab": lambda _: [measure_seconds(run_command, DIGITLAB_EXECUTABLE, "train", "quick", "--home", home)],
            "PyTorch": lambda _: [measure_seconds(run_command, sys.executable, script)],
        }
        results = run_interleaved(benchmarks, round_count)
    print_comparison("`digitlab train quick`, the whole process", 3, results, lambda _: "")


def compare_sweep_command(round_count):
    """Time each whole process for eight learning rates, on all cores. scikit-learn's rates are divided by 10."""
    learning_rates, script = [0.5, 1, 1.5, 2, 2.5, 3, 4, 5], Path(__file__).with_name("sklearn_training.py")

    def run_digitlab_sweep(seed):
        options, start_time = ("--seed", seed, "--json", "--home", home), perf_counter()
        output = run_command(DIGITLAB_EXECUTABLE, "sweep", "nielsen", "learning_rate", *learning_rates, *options)
        return perf_counter() - start_time, max(json.loads(line)["test_accuracy"] for line in output.splitlines())

    def run_sklearn_sweep(seed):
        start_time = perf_counter()
        best_accuracy = float(run_command(sys.executable, script, seed, *(rate / 10 for rate in learning_rates)))
        return perf_counter() - start_time, best_accuracy

    with TemporaryDirectory() as home:
        benchmarks = {"digitlab": run_digitlab_sweep, "scikit-learn": run_sklearn_sweep}
        results = run_interleaved(benchmarks, min(round_count, 2))
    print_comparison("a sweep of eight `nielsen` runs", 5, results, lambda runs: f"best {runs[0][1]:.2%}")


def compare_batch_inference(round_count):
    peer_function = "torch_replica.classify_test_set"
    peers = {f"PyTorch, {size:,} at a time": (peer_function, size, False) for size in (100, 500, 10_000)}
    peers["PyTorch, compiled, 500 at a time"] = (peer_function, 500, True)
    results = run_in_processes({"digitlab": ("digitlab_training.classify_test_set",), **peers}, round_count)
    print_comparison("10,000 prepared images, `quick`", 1, results, format_accuracies)


def format_accuracies(results, min_accuracy=None):
    accuracies = [result[1] for result in results]
    text = f"lowest {min(accuracies):.2%}"
    if min_accuracy:
        pass_count = sum(accuracy >= min_accuracy for accuracy in accuracies)
        text += f", {pass_count} of {len(accuracies)} reach {min_accuracy:.1%}"
    return text


ROWS = {
    "nielsen": compare_nielsen_training,
    "ng": compare_ng_training,
    "quick": compare_quick_training,
    "command": compare_train_command,
    "sweep": compare_sweep_command,
    "batch": compare_batch_inference,
}


def run_benchmarks(rows, round_count):
    print(f"\nMatrix-multiply peak: {get_peak_flops() / 1e9:.0f} GFLOP/s in float32.")
    print_header("work", "digitlab", "peer", "ratio", "range", "target", "share of peak", "checks: digitlab; peer")
    for row in rows:
        ROWS[row](round_count)
