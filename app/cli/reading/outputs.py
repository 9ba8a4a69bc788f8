"""The output formats of `digitlab read`."""

import csv
import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from digitlab.app.cli.reading.batch import STANDARD_INPUT, FileResult
from digitlab.app.cli.terminal import print_error
from digitlab.model.names import FORMULA_PREFIXES, escape_control_characters, escape_csv_formula
from digitlab.model.reading.results import SURE

DIGIT_FIELDS = ("digit", "confidence", "probabilities", "box")


def print_text(results: Iterable[FileResult], *, with_names: bool) -> None:
    for result in results:
        if result.reading:
            text = result.reading.text
            print(f"{escape_control_characters(result.file)}: {' '.join(text.split())}" if with_names else text)


def print_json(results: Iterable[FileResult], model_name: str) -> None:
    for result in results:
        fields: dict[str, object] = {"error": result.error}
        if reading := result.reading:
            digits = [{field: getattr(digit, field) for field in DIGIT_FIELDS} for digit in reading.digits]
            fields = vars(reading) | {"digits": digits, "numbers": list(map(vars, reading.numbers))}
        print(json.dumps({"file": result.file, "model": model_name, **fields}))


def _print_files(results: Iterable[FileResult]) -> None:
    """A file's confidence is the minimum over its numbers."""
    _print_row("file", "text", "confidence", "error")
    for result in results:
        text, numbers = (result.reading.text, result.reading.numbers) if result.reading else ("", [])
        confidence = min((round(number.confidence, 4) for number in numbers), default=None)
        error = escape_control_characters(result.error or "")
        _print_row(_escape_file_name(result.file), escape_csv_formula(text), confidence, error)


def _print_numbers(results: Iterable[FileResult]) -> None:
    _print_row("file", "page", "row", "column", "text", "confidence", "x", "y", "width", "height")
    for result in results:
        for number in result.reading.numbers if result.reading else ():
            location = _escape_file_name(result.file), number.page, number.row, number.column
            box = (round(coordinate, 1) for coordinate in number.box)
            _print_row(*location, escape_csv_formula(number.text), round(number.confidence, 4), *box)


def _print_table(results: Iterable[FileResult]) -> None:
    """Buffer all rows to pad them, because some programs reject a CSV whose rows differ in length."""
    readings = [result.reading for result in results if result.reading]
    rows = [row for reading in readings for row in reading.rows]
    column_count = max(map(len, rows), default=0)
    for row in rows:
        _print_row(*map(escape_csv_formula, row), *[""] * (column_count - len(row)))
    is_low = [number.confidence < SURE for reading in readings for number in reading.numbers]
    if any(is_low):
        print_error(f"Low confidence in {sum(is_low):,} of {len(is_low):,} numbers. See --annotate and --numbers.")


CSV_PRINTERS = {"csv": _print_files, "numbers": _print_numbers, "table": _print_table}


def save_annotated_pages(result: FileResult, directory: Path) -> None:
    """Never overwrite a file: a name that exists gets a numeric suffix."""
    stem = "input" if result.file == STANDARD_INPUT else Path(result.file).stem[:100]
    for page_number, jpeg in enumerate(result.annotated_pages, 1):
        name = f"{stem}-page-{page_number}-read" if len(result.annotated_pages) > 1 else f"{stem}-read"
        for copy in count(1):
            with suppress(FileExistsError), (directory / f"{name}{f'-{copy}' * (copy > 1)}.jpg").open("xb") as file:
                file.write(jpeg)
                break


def _print_row(*cells: object) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerow(cells)


def _escape_file_name(name: str) -> str:
    """The prefix ./ keeps the path valid, and stops a spreadsheet from evaluating it as a formula."""
    return escape_control_characters(f"./{name}" if name.startswith(FORMULA_PREFIXES) else name)
