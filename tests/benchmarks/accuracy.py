"""Measure a model's accuracy on labeled handwriting, such as your own.

A SET is a directory of images, labeled by subdirectory names or by a labels.json, or a file of strokes.
"""

import argparse
from itertools import compress
from pathlib import Path

import labeled_data
import ocr_engines
from harness import print_header, print_row
from PIL import ImageOps

from digitlab.model import InputError, load_model, read
from digitlab.model.reading.results import SURE
from digitlab.model.reading.strokes import draw
from digitlab.model.threads import configure_process


def predict_sample(sample, model, length=None):
    """Return the predicted text, and whether it is confident. A rejected input counts as a wrong prediction."""
    try:
        reading = read(sample.source, model, length)
    except InputError as error:
        return f"({error})", False
    is_complete = bool(reading.text) and "?" not in reading.text
    return reading.text, is_complete and min(number.confidence for number in reading.numbers) >= SURE


def report_peer_accuracy(name, samples):
    """Score RapidOCR. It gets strokes as digitlab renders them, and only the labels' characters count."""
    alphabet = set("".join(sample.label for sample in samples))
    alphabet |= {",", "."} if alphabet & {",", "."} else set()

    def read_sample(sample):
        image = sample.source if isinstance(sample.source, Path) else render_strokes(sample.source)
        return ocr_engines.read_page(image) if sample.by_number else ocr_engines.recognize_line(image, alphabet)

    accuracy = labeled_data.compute_accuracy(samples, map(read_sample, samples))
    print_row(name, f"{len(samples):,}", f"{accuracy:.1%}")


def render_strokes(strokes):
    """Return dark ink on white, cropped with a margin of a sixth of its height."""
    image = draw(strokes).grey
    ink = image.crop(ImageOps.invert(image).getbbox())
    return ImageOps.expand(ink, max(2, ink.height // 6), 255).convert("RGB")


def report_model_accuracy(name, samples, model, show_errors):
    texts, confident_flags = zip(*(predict_sample(sample, model) for sample in samples), strict=True)
    fractions = [labeled_data.compute_accuracy(samples, texts)]
    if not samples[0].by_number and any(map(str.isdigit, samples[0].label)):
        lengths = [sum(map(str.isdigit, sample.label)) or None for sample in samples]
        texts_with_length = [
            predict_sample(sample, model, length)[0] for sample, length in zip(samples, lengths, strict=True)
        ]
        fractions += [
            sum(confident_flags) / len(samples),
            labeled_data.compute_accuracy(compress(samples, confident_flags), compress(texts, confident_flags)),
            labeled_data.compute_accuracy(samples, texts_with_length),
        ]
    print_row(name, f"{len(samples):,}", *(f"{fraction:.1%}" for fraction in fractions))
    for sample, text in zip(samples, texts, strict=True) if show_errors else ():
        correct_count, total_count = sample.score_prediction(text)
        if correct_count != total_count:
            print(f"    {sample.name}: {text!r} for {sample.label!r}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path, metavar="SET")
    parser.add_argument("--model", help="a shipped model or a file of weights")
    parser.add_argument(
        "--half", choices=["tune", "held"], help="analyze errors on `tune`, and report accuracy on `held`"
    )
    parser.add_argument("--wrong", action="store_true", help="list the wrong predictions")
    parser.add_argument("--peer", action="store_true", help="score RapidOCR, from the extra `peers`")
    arguments = parser.parse_args()
    configure_process()
    print_header("set", "cases", "right", *(() if arguments.peer else ("sure", "right when sure", "`length` given")))
    for path in arguments.sets:
        try:
            samples = labeled_data.load_samples(path, arguments.half)
        except (OSError, ValueError, KeyError) as error:
            parser.exit(1, f"{path} is not a labeled dataset ({error!r}). docs/reading.md describes the formats.\n")
        if samples and arguments.peer:
            report_peer_accuracy(path.name, samples)
        elif samples:
            report_model_accuracy(path.name, samples, load_model(arguments.model), arguments.wrong)
        else:
            print(f"| {path.name} | 0 |")
