"""OCR with digitlab and with RapidOCR. Each benchmark returns the median seconds per input, and the accuracy."""

import io
import os
from functools import cache
from statistics import median
from string import digits
from time import perf_counter

import labeled_data
import psutil
from PIL import Image

PHOTO_PIXELS = 12_000_000
DASHES_TO_MINUS = str.maketrans("—–−一", "----")


@cache
def load_inputs(dataset_name):
    """Return the samples, and the file contents of each."""
    if dataset_name == "photo":
        (sample,) = (
            sample
            for sample in labeled_data.load_samples(labeled_data.SHARED_DATA_DIRECTORY / "pages")
            if sample.name == "full-page.jpg"
        )
        with Image.open(sample.source) as page:
            scale = (PHOTO_PIXELS / page.width / page.height) ** 0.5
            photo = page.resize((round(page.width * scale), round(page.height * scale)))
        photo.save(buffer := io.BytesIO(), "JPEG", quality=92)
        return [sample], [buffer.getvalue()]
    samples = labeled_data.load_samples(
        labeled_data.SHARED_DATA_DIRECTORY / dataset_name, *{"cheques": ("held", 100)}.get(dataset_name, ())
    )
    return samples, [sample.source.read_bytes() for sample in samples]


def _measure_reader(read_text, dataset_name):
    samples, contents = load_inputs(dataset_name)
    read_text(contents[0])  # Warm-up.
    texts, seconds = [], []
    for content in contents:
        start_time = perf_counter()
        texts.append(read_text(content))
        seconds.append(perf_counter() - start_time)
    return median(seconds), labeled_data.compute_accuracy(samples, texts)


def _pin_to_one_core():
    if hasattr(os, "sched_setaffinity"):
        psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:1])


def measure_digitlab(dataset_name, _seed):
    from digitlab.model import read
    from digitlab.model.threads import configure_process

    _pin_to_one_core()
    configure_process()
    return _measure_reader(lambda content: read(content).text, dataset_name)


@cache
def load_engine():
    from rapidocr import RapidOCR

    threads = {f"EngineConfig.onnxruntime.{scope}_op_num_threads": 1 for scope in ("intra", "inter")}
    return RapidOCR(params={"Global.log_level": "error", **threads})


def recognize_line(image, alphabet=digits):
    """Run only RapidOCR's recognizer. Characters outside `alphabet` are dropped, which can only raise its accuracy."""
    texts = load_engine()(image, use_det=False, use_cls=False).txts or [""]
    return "".join(character for character in texts[0].translate(DASHES_TO_MINUS) if character in alphabet)


def read_page(image):
    """Run RapidOCR's detector and recognizer. Its boxes are not in table order, so they are sorted into rows."""
    result, rows = load_engine()(image, use_det=True, use_cls=False), []
    words = zip(result.boxes, result.txts, strict=True) if getattr(result, "txts", None) else []
    for corners, text in sorted(words, key=lambda word: word[0][0][1] + word[0][2][1]):
        (left, top), _, (_, bottom), _ = corners
        if not rows or (top + bottom) / 2 > rows[-1][0]:
            rows.append((bottom, []))
        rows[-1][1].append((left, text))
    return "\n".join(" ".join(text for _, text in sorted(row)) for _, row in rows)


def measure_rapidocr(dataset_name, _seed):
    _pin_to_one_core()
    return _measure_reader(recognize_line if dataset_name == "cheques" else read_page, dataset_name)
