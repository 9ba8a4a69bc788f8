"""Floors on samples of real writing. Each is a few mistakes below today's figure, for another processor's rounding."""

import pytest

from digitlab.model import read

from ...benchmarks import labeled_data

pytestmark = pytest.mark.long

FLOORS = {
    "drawings": 0.99,
    "pen.jsonl": 0.98,
    "photos": 0.97,
    "pen-numbers.jsonl": 0.95,
    "pen-lines.jsonl": 0.95,
    "written-numbers.jsonl": 0.95,
    "signed.jsonl": 0.92,
    "cheques": 0.8,
    "tables": 0.985,
    "pages": 0.985,
    "letters.jsonl": 0.95,
}


@pytest.mark.skipif(
    not labeled_data.SHARED_DATA_DIRECTORY.is_dir(),
    reason=f"the labelled sets are not in {labeled_data.SHARED_DATA_DIRECTORY}",
)
@pytest.mark.parametrize(("name", "floor"), FLOORS.items())
def test_it_reads(name, floor):
    samples = labeled_data.load_samples(labeled_data.SHARED_DATA_DIRECTORY / name, "tune", 200)
    assert labeled_data.compute_accuracy(samples, [read(sample.source).text for sample in samples]) >= floor
