"""Measure whether fine-tuning on five samples of each digit improves accuracy on that writer's other samples.

FOLDER contains images as DIGIT/NAME, where the first letter of NAME identifies the writer.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from digitlab.app.store.store import Store
from digitlab.model.core.builtin import load_mnist
from digitlab.model.core.dataset import Split, convert_to_uint8
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.interop.datasets.handwriting import extract_digit_image
from digitlab.model.threads import configure_process
from digitlab.model.training.loop import train
from digitlab.model.training.settings import Settings

SAMPLES_PER_DIGIT = 5
MIN_TEST_IMAGES = 30


def load_writers(directory):
    """Return a Split for each writer with at least MIN_TEST_IMAGES images besides the fine-tuning samples."""
    paths = defaultdict(list)
    for path in sorted(directory.glob("[0-9]/*")):
        paths[path.name[0]].append(path)
    writers = {}
    for writer, writer_paths in sorted(paths.items()):
        labels = np.array([int(path.parent.name) for path in writer_paths], np.uint8)
        if (np.bincount(labels) - SAMPLES_PER_DIGIT).clip(0).sum() >= MIN_TEST_IMAGES:
            images = [extract_digit_image(path.read_bytes()) for path in writer_paths]
            writers[writer] = Split(convert_to_uint8(np.stack(images)), labels)
    return writers


def select_corrections(split, seed):
    """Return the fine-tuning samples as a corrections dataset, which holds some out, and the remaining images."""
    shuffled = split[np.random.default_rng(seed).permutation(len(split))]
    rank_in_class = np.array([np.sum(shuffled.labels[:index] == label) for index, label in enumerate(shuffled.labels)])
    samples = shuffled[rank_in_class < SAMPLES_PER_DIGIT]
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        corrections = Store(Path(directory)).corrections
        for image, label in zip(samples.pixels(28), samples.labels.tolist(), strict=True):
            corrections.add(image, label)
        return corrections.load_dataset(), shuffled[rank_in_class >= SAMPLES_PER_DIGIT]


def count_errors(model, split):
    evaluation = evaluate(model, split)
    return int(np.sum(evaluation.answers != evaluation.labels))


def report_fine_tuning(name, writers, seed_count, overrides):
    pretrained = load_pretrained_model(name)
    baseline_accuracy = evaluate(pretrained, load_mnist().test).accuracy
    rows = []
    for writer, split in writers.items():
        for seed in range(seed_count):
            samples, test_split = select_corrections(split, seed)
            start_time = perf_counter()
            fine_tuned = train(Settings(start_from=name, dataset="corrections", seed=seed, **overrides), samples)
            seconds = perf_counter() - start_time
            accuracy_drop = 100 * (baseline_accuracy - evaluate(fine_tuned, load_mnist().test).accuracy)
            error_counts = count_errors(pretrained, test_split), count_errors(fine_tuned, test_split)
            rows.append((len(test_split), *error_counts, accuracy_drop, seconds))
            print_result_row(name, writer, *rows[-1])
    image_counts, errors_before, errors_after, accuracy_drops, seconds = zip(*rows, strict=True)
    totals = sum(image_counts), sum(errors_before), sum(errors_after)
    print_result_row(f"**{name}**", "all, and the worst", *totals, max(accuracy_drops), max(seconds))


def print_result_row(model_name, writer, image_count, errors_before, errors_after, accuracy_drop, seconds):
    cells = model_name, writer, image_count, errors_before, errors_after, f"{accuracy_drop:.2f}", f"{seconds:.1f}"
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, metavar="FOLDER")
    parser.add_argument("--models", nargs="+", default=["nielsen", "best"])
    parser.add_argument("--seeds", type=int, default=1, help="number of random sample selections per writer")
    parser.add_argument("--settings", type=json.loads, default={}, help="overrides for the preset `personal`, as JSON")
    arguments = parser.parse_args()
    configure_process()
    if not (writer_splits := load_writers(arguments.directory)):
        parser.error(f"{arguments.directory} has no writer with enough images")
    print("| model | writer | other drawings | errors before | errors after | points lost on MNIST | seconds |")
    print("| --- " * 7 + "|")
    for model_name in arguments.models:
        report_fine_tuning(model_name, writer_splits, arguments.seeds, arguments.settings)
