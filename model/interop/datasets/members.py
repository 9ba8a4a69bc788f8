"""A common interface to the files in a zip or a directory."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from stat import S_ISDIR, S_ISREG
from typing import IO
from zipfile import ZipFile, ZipInfo

from digitlab.model.interop.containers.archive import ZIP_ERRORS
from digitlab.model.interop.containers.source import translate_parser_errors

IMAGE_SUFFIX_PATTERN = re.compile(
    r"\.(png|jpe?g|jfif|mpo|hei[cf]|avif|webp|bmp|gif|tiff?|p[bgpn]m|jp2|j2k|psd|qoi|pcx|tga|ico|pdf)", re.IGNORECASE
)
DATA_FILE_PATTERN = re.compile(r".*(\.csv|\.tsv|\.jsonl|\.mat|\.npy|ubyte|\.idx\d?)(\.gz)?", re.IGNORECASE)
OS_METADATA_PATTERN = re.compile(r"\.DS_Store|\._.*|__MACOSX|Thumbs\.db|desktop\.ini")
TEST_NAME_PATTERN = re.compile(r"(^|[^a-z])(test(ing|s|set)?|t10k)($|[^a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Member:
    """A file, or a directory that is hidden or cannot be listed."""

    path: PurePosixPath
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]

    @cached_property
    def is_hidden(self) -> bool:
        return any(part.startswith(".") for part in self.path.parts)

    @cached_property
    def is_data_file(self) -> bool:
        return not self.is_hidden and bool(DATA_FILE_PATTERN.fullmatch(self.path.name))

    @cached_property
    def is_image(self) -> bool:
        """Decided by the extension, so that a damaged image is reported, or else by the content."""
        if self.is_hidden or self.is_data_file:
            return False
        if IMAGE_SUFFIX_PATTERN.fullmatch(self.path.suffix):
            return True
        from digitlab.model.reading.files.pages import is_image_file  # Slow to import.

        with self.open() as file:
            return is_image_file(file)


def list_zip_members(archive: ZipFile) -> list[Member]:
    def open_member(info: ZipInfo) -> IO[bytes]:
        with translate_parser_errors(*ZIP_ERRORS):
            return archive.open(info)

    infos = {info.filename.replace("\\", "/"): info for info in archive.filelist}
    return _sort_user_files(
        Member(PurePosixPath(name), info.file_size, partial(open_member, info))
        for name, info in infos.items()
        if not name.endswith("/")
    )


def list_directory_members(directory: Path) -> list[Member]:
    """List `directory` recursively. Symbolic links are followed, except those to an ancestor."""

    def create_member(path: Path, size: int = 0) -> Member:
        return Member(PurePosixPath(path.relative_to(directory).as_posix()), size, lambda: path.open("rb"))

    def walk_directory(parent: Path, ancestors: frozenset[Path]) -> Iterator[Member]:
        for path in parent.iterdir():
            try:
                if S_ISREG((status := path.stat()).st_mode) or path.name.startswith("."):
                    yield create_member(path, status.st_size)
                elif S_ISDIR(status.st_mode) and (resolved_path := path.resolve()) not in ancestors:
                    yield from walk_directory(path, ancestors | {resolved_path})
            except OSError:  # Opening the member reports the cause.
                yield create_member(path)

    return _sort_user_files(walk_directory(directory, frozenset([directory.resolve(), *directory.resolve().parents])))


def is_test_name(name: str) -> bool:
    return bool(TEST_NAME_PATTERN.search(name))


def group_by_split(members: list[Member]) -> list[list[Member]]:
    """Return the training members, and the test members if any path marks them as such."""
    paths = [member.path.parent if member.is_image else member.path for member in members]
    has_common_root = len({path.parts[:1] for path in paths}) == 1  # The name of a common root is ignored.
    groups: tuple[list[Member], list[Member]] = [], []
    for member, path in zip(members, paths, strict=True):
        groups[any(map(is_test_name, path.parts[has_common_root:]))].append(member)
    return [group for group in groups if group]


def _sort_user_files(members: Iterable[Member]) -> list[Member]:
    """Sort `members` by path, without the metadata files of macOS and Windows."""
    user_files = (member for member in members if not any(map(OS_METADATA_PATTERN.fullmatch, member.path.parts)))
    return sorted(user_files, key=lambda member: member.path.parts)
