"""CSV and other delimited text: one image per row, with the label in the first or last column."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import IO

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.dataset import Split
from digitlab.model.errors import InputError
from digitlab.model.interop.containers.source import MEGABYTE, Source, check_uncompressed_size
from digitlab.model.interop.datasets.samples import ProgressCallback, build_split, is_uint8_representable
from digitlab.model.interop.datasets.table_layout import BLANK_PATTERN, Row, TableLayout, detect_table_layout


def read_table(source: Source, progress: ProgressCallback) -> Split:
    buffer, dtype, row_numbers = bytearray(), np.dtype("u1"), []  # A bytearray grows without a second copy.
    with source.open_text() as text:
        batches = _read_row_batches(text)
        layout, first_rows = detect_table_layout(next(batches, []))
        for batch in chain([first_rows], batches):
            if rows := [row for row in batch if row.text != layout.header]:  # Concatenated files repeat the header.
                values = _parse_rows(rows, layout)
                if dtype != values.dtype and not is_uint8_representable(values):
                    check_uncompressed_size(len(buffer) * values.itemsize)
                    buffer, dtype = bytearray(np.frombuffer(buffer, dtype).astype(values.dtype).data), values.dtype
                buffer += values.astype(dtype).tobytes()
                row_numbers += [row.number for row in rows]
                check_uncompressed_size(len(buffer))
            progress(source.file.tell() / source.size)
    table = np.frombuffer(buffer, dtype).reshape(len(row_numbers), -1)
    is_label_first = layout.has_named_label or _is_label_first(table)
    images, labels = (table[:, 1:], table[:, 0]) if is_label_first else (table[:, :-1], table[:, -1])
    return build_split(images, labels, lambda index: f"Row {row_numbers[index]}")


def _read_row_batches(text: IO[str]) -> Iterator[list[Row]]:
    """Yield the non-blank rows in batches of about 1 MB."""
    line_count = 0
    while block := text.read(MEGABYTE):
        lines = (block + text.readline(MEGABYTE)).replace("−", "-").removesuffix("\n").split("\n")
        numbered_lines = enumerate(lines, line_count + 1)
        if rows := [Row(number, line) for number, line in numbered_lines if not BLANK_PATTERN.fullmatch(line)]:
            yield rows
        line_count += len(lines)


def _parse_rows(rows: list[Row], layout: TableLayout) -> Array:
    with suppress(ValueError):
        return layout.parse_lines([row.text for row in rows])
    return np.concatenate([_parse_row(row, layout) for row in rows])  # Slower, but it identifies the invalid row.


def _parse_row(row: Row, layout: TableLayout) -> Array:
    try:
        return layout.parse_lines([row.text])
    except ValueError:
        raise InputError(f"Row {row.number} {layout.describe_parse_error(row.text)}. Correct or remove it.") from None


def _is_label_first(table: Array) -> bool:
    """The other end of a row is a corner pixel, which nearly always equals the adjacent pixel."""

    def score_label_column(column: Array, adjacent_column: Array) -> tuple[int, int]:
        is_different = column != adjacent_column
        return int(np.sum(is_different & np.isin(column, range(DIGIT_COUNT)))), int(np.sum(is_different))

    return score_label_column(table[:, 0], table[:, 1]) >= score_label_column(table[:, -1], table[:, -2])
