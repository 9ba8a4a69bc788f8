"""Messages, tables and progress bars. Results go to standard output, and everything else to standard error."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from digitlab.model.errors import InputError
from digitlab.model.names import escape_control_characters


class ProgressCallback(Protocol):
    def __call__(self, fraction: float, /, status: str = "") -> None: ...


def print_error(message: str) -> None:
    print(f"digitlab: {escape_control_characters(message)}", file=sys.stderr)


def format_error(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"Unexpected {error!r}. Set DIGITLAB_TRACEBACK=1 to see the traceback."


def format_percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{fraction:.2%}"


def print_table(rows: Sequence[Sequence[object]], alignments: str) -> None:
    """`alignments` has a < or > for each column."""
    cells = [[escape_control_characters(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map("{:{}{}}".format, row, alignments, widths, strict=True)).rstrip())


@contextmanager
def show_progress(title: str, *, is_enabled: bool = True) -> Iterator[ProgressCallback]:
    """Show a progress bar if standard error is a terminal. Output printed meanwhile appears above it."""
    if not (is_enabled and sys.stderr.isatty()):
        yield lambda fraction, status="": None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn(escape_control_characters(title), markup=False),
        progress.BarColumn(bar_width=None),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True),
        progress.TextColumn("{task.description}", markup=False),
    )
    terminal = console.Console(stderr=True, soft_wrap=True)
    with progress.Progress(
        *columns, console=terminal, transient=True, redirect_stdout=sys.stdout.isatty(), speed_estimate_period=600
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda fraction, status="": bar.update(task, completed=fraction, description=status)
