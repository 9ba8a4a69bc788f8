"""Finding the input files, and reading their pages in parallel in the sandbox."""

import os
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from uuid import UUID, uuid4

from digitlab.app.cli.terminal import ProgressCallback, print_error
from digitlab.model.core.model import Model
from digitlab.model.errors import InputError
from digitlab.model.interop.datasets.members import list_directory_members
from digitlab.model.names import get_natural_sort_key
from digitlab.model.reading.annotation import annotated
from digitlab.model.reading.files.formats import MAX_FILE_BYTES, read_file_within_limit
from digitlab.model.reading.files.pages import Page, list_pages
from digitlab.model.reading.reader import find, read
from digitlab.model.reading.results import Reading, joined
from digitlab.model.sandbox import CANCELLATION_CHECK, run_sandboxed
from digitlab.model.threads import count_usable_cores, raise_mmap_threshold

STANDARD_INPUT = "-"
MAX_CONCURRENT_PAGES = 8  # Each may need 300 MB.


@dataclass(frozen=True)
class FileResult:
    """The result for a file, or for one of its `page_count` pages. `annotated_pages` are JPEG files."""

    file: str
    reading: Reading | None = None
    error: str | None = None
    annotated_pages: tuple[bytes, ...] = ()
    page_count: int = 1


@dataclass(frozen=True)
class ReadOptions:
    model: Model
    length: int | None
    rotation: int | None
    annotate: bool
    id: UUID = field(default_factory=uuid4)


Task = tuple[str, Page] | FileResult  # A file name with one of its pages, or the error of a file that cannot be opened.

_options_cache: dict[UUID, ReadOptions] = {}  # Used in workers. Sending a model takes longer than reading a small page.


def expand_directories(names: Iterable[str]) -> Iterator[str]:
    """A directory without images is yielded itself, and so is reported like a bad file."""
    for name in names:
        yield from (name != STANDARD_INPUT and Path(name).is_dir() and list(_find_images(Path(name)))) or [name]


def read_files(files: Sequence[str], options: ReadOptions, report_progress: ProgressCallback) -> Iterator[FileResult]:
    """Yield the result of each file, in order."""
    pages, done_count = list[FileResult](), 0
    for result in _read_pages(chain.from_iterable(map(_create_tasks, files)), options):
        pages.append(result)
        fraction = (done_count + len(pages) / result.page_count) / len(files)
        report_progress(fraction, f"{done_count + 1:,} of {len(files):,}")
        if len(pages) == result.page_count:
            yield next((page for page in pages if page.error), None) or FileResult(
                result.file,
                joined(page.reading for page in pages if page.reading),
                annotated_pages=tuple(jpeg for page in pages for jpeg in page.annotated_pages),
            )
            pages, done_count = [], done_count + 1


def _find_images(directory: Path) -> Iterator[str]:
    members = list_directory_members(directory)
    for member in sorted(members, key=lambda member: [*map(get_natural_sort_key, member.path.parts)]):
        with suppress(OSError):  # Reading the file reports this error.
            if not member.is_image:
                reason = "hidden" if member.is_hidden else "not an image in a supported format"
                print_error(f"{directory / member.path}: Skipped because it is {reason}.")
                continue
        yield str(directory / member.path)


def _create_tasks(file: str) -> list[Task]:
    try:
        is_stdin = file == STANDARD_INPUT
        content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if is_stdin else read_file_within_limit(Path(file))
        return [(file, page) for page in list_pages(content)]
    except InputError as error:
        return [FileResult(file, error=str(error))]
    except OSError as error:
        is_empty = Path(file).is_dir() and os.access(file, os.R_OK)
        return [FileResult(file, error="The directory has no images." if is_empty else f"{error.strerror or error}.")]


def _read_pages(tasks: Iterator[Task], options: ReadOptions) -> Iterator[FileResult]:
    """A single page is read in this process. Few tasks are buffered, because each holds its whole file."""
    first_tasks = list(islice(tasks, min(count_usable_cores(), MAX_CONCURRENT_PAGES)))
    thread_count, cancelled = len(first_tasks), threading.Event()

    def check_cancellation() -> None:
        if cancelled.is_set():
            raise CancelledError

    def run_task(task: Task) -> FileResult:
        if isinstance(task, FileResult):
            return task
        file, page = task
        try:
            if thread_count == 1:
                return _read_page(file, page, options)
            result = run_sandboxed(_read_page_with_cached_options, file, page, options.id)
            return result or run_sandboxed(_cache_options_and_read_page, file, page, options)
        except InputError as error:
            return FileResult(file, error=str(error), page_count=page.count)

    if thread_count == 1:
        yield from map(run_task, chain(first_tasks, tasks))
        return
    with ThreadPoolExecutor(thread_count, initializer=CANCELLATION_CHECK.set, initargs=(check_cancellation,)) as pool:
        try:
            yield from pool.map(run_task, chain(first_tasks, tasks), buffersize=4 * thread_count)
        finally:
            cancelled.set()


def _read_page_with_cached_options(file: str, page: Page, options_id: UUID) -> FileResult | None:
    return _read_page(file, page, _options_cache[options_id]) if options_id in _options_cache else None


def _cache_options_and_read_page(file: str, page: Page, options: ReadOptions) -> FileResult:
    raise_mmap_threshold()
    return _read_page(file, page, _options_cache.setdefault(options.id, options))


def _read_page(file: str, page: Page, options: ReadOptions) -> FileResult:
    reading = read(options.model, detection := find(page, options.length, options.rotation))
    if not (options.annotate and detection.picture and detection.picture.preview):
        return FileResult(file, reading, page_count=page.count)
    annotated(detection.picture.preview, reading).save(jpeg := BytesIO(), "JPEG", quality=88)
    return FileResult(file, reading, annotated_pages=(jpeg.getvalue(),), page_count=page.count)
