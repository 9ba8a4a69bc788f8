"""Detection of a CSV file's delimiter, title rows, header and columns."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.errors import InputError
from digitlab.model.interop.datasets.samples import FORMATS_HINT, IMAGE_SHAPE_HINT, PIXEL_COUNTS

DELIMITERS = ";\t|,"  # The comma is last, since the others can separate numbers with decimal commas.
MAX_TITLE_CELLS = 50  # No title or comment has more cells.
SAMPLE_ROW_COUNT = 50
MAX_ROW_LENGTH = 100_000
PADDING_CHARACTERS = ' \t,;|"\x1a\xa0\ufeff'
# Empty rows, also as spreadsheets save them, and comments. A longer line is a data row that starts with #N/A.
BLANK_PATTERN = re.compile(f"[{PADDING_CHARACTERS}]*(#.{{0,400}})?")
NUMBER_PATTERN = re.compile(r"[+-]?((\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|nan|inf)", re.IGNORECASE | re.ASCII)
LABEL_NAME_PATTERN = re.compile(r"(# *)?(labels?|class|digit|target|y)", re.IGNORECASE)
INDEX_NAME_PATTERN = re.compile(r"|id|index|Unnamed: 0", re.IGNORECASE)
NO_LABEL_MESSAGE = "The rows have pixels but no label, as in Kaggle's test.csv. Add the digit in a column named label."


class Row(NamedTuple):
    number: int  # 1-based, as in an editor or a spreadsheet.
    text: str


@dataclass(frozen=True)
class TableLayout:
    """`columns` are the indices of the columns to read. If `has_named_label`, the first of them is the label."""

    delimiter: str | None
    header: str | None
    column_count: int
    columns: list[int]
    has_named_label: bool

    def parse_lines(self, lines: list[str]) -> Array:
        """Return float32 values, (len(lines), len(columns)), or raise ValueError."""
        if not all(map(self._has_column_count, lines)):
            raise ValueError("wrong number of values")
        if self.delimiter != ",":
            lines = [line.replace(",", ".") for line in lines]
        table = np.loadtxt(lines, np.float32, None, self.delimiter, usecols=self.columns, ndmin=2, quotechar='"')
        if len(table) != len(lines):
            raise ValueError("a quote joins lines")
        return table

    def describe_parse_error(self, line: str) -> str:
        cells = _split_cells(line, self.delimiter)
        if not self._has_column_count(line):
            problem = "short" if len(cells) < self.column_count else "long"
            return f"is too {problem}: it has {len(cells)} of {self.column_count} values"
        for column in self.columns:
            if not NUMBER_PATTERN.fullmatch(cell := cells[column] if column < len(cells) else ""):
                return f"has {repr(cell[:20]) if cell else 'nothing'} in column {column + 1}, which must be a number"
        return "has a value that is not a number"

    def _has_column_count(self, line: str) -> bool:
        """Counting delimiters is the fast path. Trailing empty cells are ignored."""
        delimiter = self.delimiter
        if not delimiter:
            return len(line.split()) == self.column_count
        if line.rstrip(PADDING_CHARACTERS).count(delimiter) < self.column_count <= line.count(delimiter) + 1:
            return True
        return len(_split_cells(line, delimiter)) == self.column_count


def detect_table_layout(rows: list[Row]) -> tuple[TableLayout, list[Row]]:
    """Return the layout of a table that starts with `rows`, and the data rows among them."""
    lines = [row.text for row in rows[:SAMPLE_ROW_COUNT]]
    delimiter = next((char for char in DELIMITERS if any(line.count(char) > MAX_TITLE_CELLS for line in lines)), None)
    table = [_split_cells(line, delimiter) for line in lines]
    start = next((index for index, cells in enumerate(table) if _is_data_row(cells)), None)
    if start is None:
        raise InputError(f"It has no rows of numbers, and so no images. {FORMATS_HINT}")
    header_index = max((index for index in range(start) if len(table[index]) > MAX_TITLE_CELLS), default=None)
    header, names = (None, []) if header_index is None else (lines[header_index], table[header_index])
    if columns := _select_columns_by_name(names):
        return TableLayout(delimiter, header, len(names), columns, has_named_label=True), rows[start:]
    columns = _select_columns_by_position(names, table[start:])
    return TableLayout(delimiter, header, columns[-1] + 1, columns, has_named_label=False), rows[start:]


def _split_cells(line: str, delimiter: str | None) -> list[str]:
    line = line[:MAX_ROW_LENGTH]
    raw_cells = next(csv.reader([line], delimiter=delimiter)) if delimiter else line.split()
    cells = [cell.strip(PADDING_CHARACTERS) for cell in raw_cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_data_row(cells: list[str]) -> bool:
    values = [cell for cell in cells if cell]
    numbers = [value for value in values if NUMBER_PATTERN.fullmatch(value[:50])]
    if len(values) <= MAX_TITLE_CELLS:
        return len(values) == len(numbers) > 1  # A short data row must not be mistaken for a title.
    range_header = ",".join(map(str, range(2, MAX_TITLE_CELLS)))  # pandas names columns 0, 1, ... by default.
    return len(numbers) > len(values) / 2 and range_header not in ",".join(numbers[: 2 * MAX_TITLE_CELLS])


def _select_columns_by_name(names: list[str]) -> list[int] | None:
    """With numbered pixel names, such as pixel7 or 3x14, columns may be in any order and extra ones are ignored."""
    templates = [re.sub(r"\d+", "0", name) for name in names]
    pixel_template = next((template for template, count in Counter(templates).items() if count in PIXEL_COUNTS), None)
    if pixel_template is None:
        return None
    pixel_columns = [column for column, template in enumerate(templates) if template == pixel_template]
    pixel_columns.sort(key=lambda column: [float(number) for number in re.findall(r"\d+", names[column])])
    other_columns = sorted({*range(len(names))} - {*pixel_columns})
    candidates = [column for column in other_columns if not INDEX_NAME_PATTERN.fullmatch(names[column])]
    label_columns = [column for column in candidates if LABEL_NAME_PATTERN.fullmatch(names[column])] or candidates
    if len(label_columns) > 1:
        first, second = (names[column][:20] for column in label_columns[:2])
        raise InputError(f"The label could be in column {first!r} or {second!r}. Name only the correct one label.")
    if not label_columns:
        raise InputError(NO_LABEL_MESSAGE)
    return label_columns + pixel_columns


def _select_columns_by_position(names: list[str], table: list[list[str]]) -> list[int]:
    # Skip an empty first column, or the row index that pandas and databases write.
    has_index = INDEX_NAME_PATTERN.fullmatch(names[0]) if names else not any("".join(cells[:1]) for cells in table)
    start = 1 if has_index else 0
    widths = [len(cells) - start for cells in (names, *table) if cells]
    if width := max((width for width in widths if width - 1 in PIXEL_COUNTS), key=widths.count, default=None):
        return list(range(start, start + width))
    if widths[0] in PIXEL_COUNTS:
        raise InputError(NO_LABEL_MESSAGE)
    raise InputError(
        f"The first row has {widths[0]} values, which is not for digits. Save a label and {IMAGE_SHAPE_HINT} per row."
    )
