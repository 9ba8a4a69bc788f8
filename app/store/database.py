"""The SQLite database of a home."""

import json
import os
import secrets
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from digitlab.app.errors import StorageError
from digitlab.app.store.migrations import MIGRATIONS
from digitlab.app.store.notifications import Notifier
from digitlab.model.files import write_atomically

FORMAT_VERSION = len(MIGRATIONS)
RESERVE_BYTES = 2**18
MAX_FREE_PAGE_BYTES = 2**24
PAGE_SIZE = 50
COLUMNS_WITH_PERSON_NAME = "*, (SELECT name FROM people WHERE people.id = person) AS person_name"


@dataclass(frozen=True)
class Listing[Item]:
    """One page of items, newest first. `before` is the cursor of the next page, or None on the last."""

    items: list[Item]
    before: int | None = None


def generate_id() -> str:
    return secrets.token_hex(6)


def get_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _is_disk_full(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class Database:
    """Each thread gets its own connection at first use. Readers never wait for a writer."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._local, self._reserve_path = threading.local(), directory / "reserve"
        self.notifier = Notifier(directory / "subscribers")

    def query(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        with self.translate_storage_errors():
            return self._get_connection().execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self, *, durable: bool = True, notify: bool = False) -> Iterator[sqlite3.Connection]:
        """Without `durable`, the commit is faster and may be lost in a power failure. `notify` announces it."""
        with self.translate_storage_errors(), self._get_connection() as connection:
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            yield connection
        if notify:
            self.notifier.publish()

    def delete_rows(self, sql: str, *parameters: object, file: Path | None = None) -> int:
        """Run a DELETE, even on a full disk, and then remove `file`. Return the number of deleted rows."""

        def execute_delete() -> int:
            with self.transaction() as connection:
                return connection.execute(sql, parameters).rowcount

        with self.translate_storage_errors():
            try:
                row_count = execute_delete()
            except StorageError as error:
                if not _is_disk_full(error.__cause__):
                    raise
                for path in filter(None, (self._reserve_path, file)):
                    path.unlink(missing_ok=True)
                with suppress(sqlite3.OperationalError):
                    self._get_connection().execute("PRAGMA wal_checkpoint(TRUNCATE)")
                row_count = execute_delete()
            if file:
                file.unlink(missing_ok=True)
        self.create_reserve_file()
        return row_count

    def vacuum(self, *, force: bool = False) -> None:
        """Release the free pages, which also erases deleted rows, if they exceed MAX_FREE_PAGE_BYTES."""
        with suppress(StorageError):  # VACUUM itself needs disk space, and can wait.
            sql = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
            if force or self.query(sql)[0][0] > MAX_FREE_PAGE_BYTES:
                self.query("VACUUM")
                self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def create_reserve_file(self) -> None:
        """Reserve disk space for the write-ahead log of a DELETE on a full disk."""
        with suppress(OSError):
            if not self._reserve_path.exists():
                write_atomically(self._reserve_path, os.urandom(RESERVE_BYTES))  # A disk might compress zeros.

    def fetch_row(self, table: str, column: str, value: object) -> sqlite3.Row | None:
        return next(iter(self.query(f"SELECT {COLUMNS_WITH_PERSON_NAME} FROM {table} WHERE {column} = ?", value)), None)

    def fetch_page(
        self, table: str, limit: int, before: int | None, people: Sequence[str] | None
    ) -> Listing[sqlite3.Row]:
        """Return the rows of `people`, or all rows for None, from a table whose primary key is `number`."""
        condition = "(?1 = 'null' OR person IN (SELECT value FROM json_each(?1))) AND number < ?2"
        sql = f"SELECT {COLUMNS_WITH_PERSON_NAME} FROM {table} WHERE {condition} ORDER BY number DESC LIMIT ?3"
        rows = self.query(sql, json.dumps(people), before or 2**63 - 1, limit + 1)
        return Listing(rows[:limit], rows[limit - 1]["number"] if len(rows) > limit else None)

    @contextmanager
    def translate_storage_errors(self) -> Iterator[None]:
        """Raise StorageError for a failure of the disk or the database."""
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise StorageError(
                f"Cannot write to the home directory {self.directory}: {getattr(error, 'strerror', None) or error}. "
                "If the disk is full, free some space, as with `digitlab delete`. "
                "If the directory is read-only, choose another with --home."
            ) from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # Its subclasses mean a mistake in the SQL.
                raise
            raise StorageError(
                f"The database in {self.directory} is damaged: {error}. "
                "Restore it, or choose another directory with --home."
            ) from error

    def _get_connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            try:
                self._local.connection = self._open_connection()
            except sqlite3.OperationalError as error:
                if not _is_disk_full(error):
                    raise
                # The first connection creates the shared-memory file, which exclusive mode does not need.
                self._local.connection = self._open_connection("EXCLUSIVE")
        connection: sqlite3.Connection = self._local.connection
        return connection

    def _open_connection(self, locking: str = "NORMAL") -> sqlite3.Connection:
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        connection = sqlite3.connect(self.directory / "digitlab.sqlite", timeout=20, isolation_level=None)
        connection.row_factory = sqlite3.Row
        try:
            connection.execute(f"PRAGMA locking_mode = {locking}")
            (version,) = connection.execute("PRAGMA user_version").fetchone()
        except sqlite3.Error:
            connection.close()
            raise
        if version > FORMAT_VERSION:
            connection.close()
            raise StorageError(
                f"The home directory {self.directory} was made by a newer digitlab (format version {version}). "
                "Upgrade digitlab, or choose another directory with --home."
            )
        if version < FORMAT_VERSION:
            from filelock import FileLock  # Slow to import, and needed only once.

            with FileLock(self.directory / "setup.lock"):  # A change of journal mode ignores the busy timeout.
                connection.execute("PRAGMA journal_mode = WAL")
                (version,) = connection.execute("PRAGMA user_version").fetchone()  # Another process may have migrated.
                steps = "".join(MIGRATIONS[version:])
                connection.executescript(f"BEGIN IMMEDIATE; {steps} PRAGMA user_version = {FORMAT_VERSION}; COMMIT")
        connection.execute("PRAGMA foreign_keys = ON")
        return connection
