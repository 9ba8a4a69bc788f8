"""Atomic, durable file writes: after a crash, a file has either its old or its new content."""

import os
import secrets
import sys
from contextlib import ExitStack, suppress
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    temporary_path = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with temporary_path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        rename_durably(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)


def rename_durably(source: Path, target: Path) -> None:
    """Rename `source` to `target`, and sync the directory so that the new entry survives a power failure."""
    source.replace(target)
    sync_directory(target.parent)


def sync_directory(directory: Path) -> None:
    if sys.platform != "win32":  # Windows cannot open a directory, and journals renames.
        with suppress(OSError), ExitStack() as stack:  # Some network file systems cannot sync a directory.
            stack.callback(os.close, descriptor := os.open(directory, os.O_RDONLY))
            os.fsync(descriptor)
