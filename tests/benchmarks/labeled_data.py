"""Loading of labeled handwriting datasets, and accuracy on them."""

import json
import re
import zlib
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

SHARED_DATA_DIRECTORY = Path(__file__).parents[3] / "shared/data"


@dataclass(frozen=True)
class Sample:
    """`source` is an image path or a list of strokes. `label` omits the characters in `ignore`.

    With `by_number`, each number in the label is scored separately. It and `ignore` are keys of labels.json.
    """

    name: str
    label: str
    source: Path | list
    ignore: str = ""
    by_number: bool = False

    @property
    def half(self):
        return ("tune", "held")[zlib.crc32(self.name.encode()) % 2]

    def score_prediction(self, text):
        """Return (correct count, total count). The items are numbers with `by_number`, and otherwise the whole text."""
        actual = text.translate(dict.fromkeys(map(ord, self.ignore))).replace(",", ".")
        expected = self.label.replace(",", ".")
        if self.by_number:
            actual_numbers, expected_numbers = re.findall(r"\S*\d\S*", actual), expected.split()
            blocks = SequenceMatcher(None, expected_numbers, actual_numbers, autojunk=False).get_matching_blocks()
            return sum(block.size for block in blocks), max(len(expected_numbers), len(actual_numbers))
        is_correct_by_special_label = {"?": "?" in actual, "": not re.search(r"\d", actual)}
        return int(is_correct_by_special_label.get(expected, actual == expected)), 1


def load_samples(path, half=None, max_count=None):
    """Return the samples of the dataset at `path`, or of one `half`. `max_count` selects evenly spaced samples."""
    samples = [sample for sample in _read_all_samples(Path(path)) if half in (None, sample.half)]
    return samples[:: max(1, len(samples) // (max_count or len(samples) or 1))][:max_count]


def _read_all_samples(path):
    if not path.is_dir():
        lines = enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1)
        records = ((line_number, json.loads(line)) for line_number, line in lines if line.strip())
        return [Sample(f"line {line_number}", record["text"], record["strokes"]) for line_number, record in records]
    if not (labels_path := path / "labels.json").exists():
        files = (file for file in sorted(path.glob("*/[!.]*")) if file.is_file())
        return [Sample(f"{file.parent.name}/{file.name}", file.parent.name.replace("_", "\n"), file) for file in files]
    options = json.loads(labels_path.read_text(encoding="utf-8-sig"))
    return [
        Sample(name, label if isinstance(label, str) else "\n".join(map(" ".join, label)), path / name, **options)
        for name, label in options.pop("labels").items()
    ]


def compute_accuracy(samples, texts):
    scores = [sample.score_prediction(text) for sample, text in zip(samples, texts, strict=True)]
    return sum(correct for correct, _ in scores) / max(1, sum(total for _, total in scores))
