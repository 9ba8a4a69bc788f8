import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digitlab.model.core.dataset import Split
from digitlab.model.errors import InputError

from .files import convert_to_rows, encode_csv, get_shared_path, import_dataset, list_samples, load_digits

ROWS = convert_to_rows(load_digits())
HEADER = ["label", *(f"pixel{index}" for index in range(784))]


def assert_reads_as(content, split):
    dataset = import_dataset(content)
    assert list_samples(dataset.train, dataset.test) == list_samples(split)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    count=st.integers(1, 12),
    label_last=st.booleans(),
    header=st.sampled_from([None, HEADER, range(785), ["answer", *range(784)]]),
    delimiter=st.sampled_from([",", ";", "\t", " ", ", ", "|"]),
    number_format=st.sampled_from(["{}", '"{}"', "{:.1f}", "{:.6e}"]),
    title=st.sampled_from(
        ["", "Digits, week 4\n", "2024\n\n", "sep=;\n", "PK MATLAB\n", "# name: mine\n", "# 1, 2, 3\n"]
    ),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n,,,\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    compress=st.sampled_from([bytes, gzip.compress]),
)
def test_csv_dialect_does_not_change_the_result(
    count, label_last, header, delimiter, number_format, title, line_end, encoding, compress
):
    rows = ([list(header)] if header else []) + [[number_format.format(value) for value in row] for row in ROWS[:count]]
    if label_last:
        rows = [row[1:] + row[:1] for row in rows]
    text = title + encode_csv(rows, delimiter).decode()
    assert_reads_as(compress(text.replace("\n", line_end).encode(encoding)), load_digits(count))


@pytest.mark.parametrize(
    "content",
    [
        encode_csv([["", *HEADER], *([index, *row] for index, row in enumerate(ROWS))]),
        encode_csv([[*row, ""] for row in [["Título"] + [""] * 784, HEADER, *ROWS]]).decode().encode("cp1252"),
        encode_csv([row[HEADER.index(name)] for name in sorted(HEADER, reverse=True)] for row in [HEADER, *ROWS]),
        encode_csv([["writer", *HEADER, "note"], *(['"Lee, A"', *row, "ok" * (row[0] % 2)] for row in ROWS)]),
        encode_csv([HEADER, *ROWS[:10], HEADER, *ROWS[10:]]),
        encode_csv([[row[0], *(value / 255 for value in row[1:])] for row in ROWS], ";").replace(b".", b","),
        encode_csv([[*(1 - value / 255 for value in row[1:]), row[0]] for row in ROWS]),
        encode_csv(convert_to_rows(Split(load_digits().images.mT, load_digits().labels))),
    ],
    ids=[
        "row numbers",
        "spreadsheet",
        "sorted columns",
        "more columns",
        "concatenated files",
        "decimal commas",
        "white background",
        "column-major",
    ],
)
def test_other_programs_layouts_are_detected(content):
    assert_reads_as(content, load_digits())


def test_late_fractional_value_preserves_earlier_rows():
    last = [ROWS[0][0], 0.25, *ROWS[0][2:]]
    assert_reads_as(encode_csv(ROWS * 30 + [last]), load_digits()[np.arange(901) % 30])


def test_20x20_images_keep_fractional_values():
    resized = Split(load_digits().pixels(20), load_digits().labels)
    assert_reads_as(encode_csv(convert_to_rows(resized)), resized)


@pytest.mark.parametrize(
    ("name", "size"), [("kaggle-header.csv", 500), ("no-header.csv", 100), ("label-last.csv.gz", 5000)]
)
def test_published_csv_files_are_read(name, size):
    dataset = import_dataset(get_shared_path(f"formats/{name}").read_bytes())
    assert (len(dataset), len(set(dataset.test.labels))) == (size, 10)


def test_the_test_split_is_a_fixed_fifth_of_each_digit():
    content = encode_csv(sorted(convert_to_rows(load_digits(500))))
    first, second = import_dataset(content), import_dataset(content)
    assert list_samples(first.test) == list_samples(second.test)
    assert np.abs(np.bincount(first.test.labels) - np.bincount(load_digits(500).labels) / 5).max() <= 1


def test_progress_increases_monotonically_to_one():
    import_dataset(gzip.compress(encode_csv(ROWS) * 80), progress=(fractions := []).append)
    assert len(set(fractions)) > 3
    assert (fractions, fractions[-1]) == (sorted(fractions), 1)


def encode_with_inserted_row(row, index=3):
    return encode_csv([HEADER, [], *ROWS[:index], row, *ROWS[index:]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (encode_with_inserted_row(ROWS[0][:-1]), "Row 6 is too short: it has 784 of 785 values"),
        (encode_csv([ROWS[0][:50], *ROWS]), "Row 1 is too short"),
        (encode_csv(ROWS * 30 + [ROWS[0][:9]]), "Row 901 is too short"),
        (encode_with_inserted_row([*ROWS[0], 0]), "Row 6 is too long"),
        (encode_with_inserted_row([10, *ROWS[0][1:]]), "Row 6 has the label 10"),
        (encode_with_inserted_row([-1, *ROWS[0][1:]]), "Row 6 has the label -1"),
        (encode_csv([[*ROWS[0][1:], 12]]), "Row 1 has the label 12"),
        (encode_with_inserted_row([2.5, *ROWS[0][1:]]), "Row 6 has the label 2.5"),
        (encode_with_inserted_row(["five", *ROWS[0][1:]], index=0), "Row 3 has 'five' in column 1"),
        (encode_with_inserted_row(["#N/A", *ROWS[0][1:]]), "Row 6 has '#N/A' in column 1"),
        (encode_csv([["a", "b", *HEADER[1:]], [1, *ROWS[0]]]), "could be in column 'a' or 'b'"),
        (encode_with_inserted_row([5, 0, "", *ROWS[0][3:]]), "Row 6 has nothing in column 3"),
        (encode_with_inserted_row([5, "nan", *ROWS[0][2:]]), "Row 6 has a pixel of nan"),
        (encode_with_inserted_row([5, 999, *ROWS[0][2:]]), "Row 6 has a pixel of 999"),
        (encode_csv(row[1:] for row in [HEADER, *ROWS]), "no label"),
        (encode_csv(row[:60] for row in ROWS), "not for digits"),
        (encode_csv([HEADER]), "no images"),
        (b"Dear teacher,\nhere is my homework.", "no rows of numbers"),
        (gzip.compress(encode_csv(ROWS))[:-20], "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_csv_is_rejected_with_its_row_and_cause(content, message):
    with pytest.raises(InputError, match=message):
        import_dataset(content)
