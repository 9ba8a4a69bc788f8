"""The base of the model and data set repositories: one file for each artifact, and a row that describes it."""

import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar

from safetensors import SafetensorError

from digitlab.app.errors import ConflictError, NotFoundError
from digitlab.app.store.database import PAGE_SIZE, Database, Listing, generate_id
from digitlab.app.store.job_records import ACTIVE_STATUSES, get_job_name, get_stopped_checkpoint_path
from digitlab.app.store.people import OWNER, Owned, check_quota
from digitlab.model.files import rename_durably, sync_directory
from digitlab.model.names import MAX_NAME_LENGTH

BLOCK_BYTES = 2**20


class ArtifactRepository[Record: Owned]:
    """The file is written before its row and removed after it, so every listed artifact is complete."""

    table: ClassVar[str]
    noun: ClassVar[str]
    built_in: ClassVar[Collection[str]]
    referencing_settings: ClassVar[tuple[str, ...]]
    record_type: type[Record]

    def __init__(self, database: Database) -> None:
        self.database = database
        self.directory = database.directory / self.table

    def get(self, id: str, caller: str = OWNER) -> Record:
        """A built-in artifact, such as the data set `corrections`, may differ by `caller`."""
        if id in self.built_in:
            return self._build_built_in_record(id, caller)
        return self._parse_record(self._get_row(id))

    def list(
        self,
        limit: int = PAGE_SIZE,
        before: int | None = None,
        people: Sequence[str] | None = None,
        caller: str = OWNER,
    ) -> Listing[Record]:
        """List the artifacts of `people`, or of everyone. The built-in ones are appended to the first page."""
        page = self.database.fetch_page(self.table, limit, before, people)
        records = [self._parse_record(row) for row in page.items]
        for id in () if before else self.built_in:
            with suppress(ConflictError, NotFoundError):  # A request for its id reports the cause.
                records.append(self.get(id, caller))
        return Listing(records, page.before)

    def delete(self, id: str) -> None:
        self._reject_built_in(id, "deleted")
        self._get_row(id)
        condition = " OR ".join(f"json_extract(settings, '$.{setting}') = ?1" for setting in self.referencing_settings)
        for job in self.database.query(f"SELECT id, status, settings FROM jobs WHERE {condition}", id):
            name = get_job_name(json.loads(job["settings"]))
            if job["status"] in ACTIVE_STATUSES:
                raise ConflictError(f"The run “{name}” needs this {self.noun}. Wait for it to end, or cancel it.")
            if get_stopped_checkpoint_path(self.database.directory, job["id"]).exists():
                raise ConflictError(
                    f"The stopped run “{name}” needs this {self.noun}. "
                    f"Finish it with `digitlab resume {job['id']}`, or delete the run first."
                )
        self._delete_row_and_file(id)

    def delete_all_owned_by(self, person: str) -> None:
        """This includes artifacts that another person's job needs. That job then fails."""
        for (id,) in self.database.query(f"SELECT id FROM {self.table} WHERE person = ?", person):
            self._delete_row_and_file(id)

    def get_owner_id(self, id: str) -> str | None:
        return None if id in self.built_in else str(self._get_row(id)["person"])

    def _delete_row_and_file(self, id: str) -> None:
        self.database.delete_rows(f"DELETE FROM {self.table} WHERE id = ?", id, file=self._get_path(id))

    def remove_partial_files(self) -> None:
        """Remove the partial files that a crash has left, unless another process holds the directory's lock."""
        from filelock import Timeout

        if self.directory.exists():
            with suppress(Timeout), self._lock_directory(timeout=0):
                pass

    def _parse_record(self, row: sqlite3.Row) -> Record:
        record = self.record_type.model_validate_json(row["record"])
        record.person, record.person_name = row["person"], row["person_name"]
        return record

    def _build_built_in_record(self, id: str, caller: str) -> Record:
        raise NotImplementedError

    def _reject_built_in(self, id: str, action: str) -> None:
        if id in self.built_in:
            raise ConflictError(f"The {self.noun} {id} comes with digitlab and cannot be {action}.")

    def _get_path(self, id: str) -> Path:
        return self.directory / f"{id}.safetensors"

    def _get_row(self, id: str) -> sqlite3.Row:
        if row := self.database.fetch_row(self.table, "id", id):
            return row
        choices = ", ".join(self.built_in)
        raise NotFoundError(f"There is no {self.noun} {id[:MAX_NAME_LENGTH]!r}. Use {choices} or the id of your own.")

    @contextmanager
    def _add_in_transaction(
        self, id: str, record: Record, save: Callable[[Path], object], person: str, *, is_quota_reserved: bool = False
    ) -> Iterator[sqlite3.Connection]:
        """Store a new artifact, in one transaction with the body of the `with` statement."""
        partial, is_renamed = self.directory / f".{generate_id()}.partial", False
        with self.database.translate_storage_errors(), self._lock_directory():
            try:
                save(partial)
                with partial.open("r+b") as file:
                    os.fsync(file.fileno())
                checksum, size = _compute_checksum(partial), partial.stat().st_size
                with self.database.transaction(notify=True) as connection:
                    if not is_quota_reserved:
                        check_quota(self.database, person, size)
                    # A job that is cancelled as it succeeds comes here twice. The second caller finds it ended.
                    sql = f"INSERT OR IGNORE INTO {self.table} VALUES (NULL, ?, ?, ?, ?, ?)"
                    record = self._assign_unique_name(record, person)
                    record_json = record.model_dump_json(exclude={*Owned.model_fields})
                    connection.execute(sql, (id, checksum, record_json, person, size))
                    yield connection
                    rename_durably(partial, self._get_path(id))
                    is_renamed = True
            except Exception:
                (self._get_path(id) if is_renamed else partial).unlink(missing_ok=True)
                raise

    def _assign_unique_name(self, record: Record, person: str) -> Record:
        return record

    @contextmanager
    def _lock_directory(self, timeout: float = -1) -> Iterator[None]:
        """Writers hold this lock, so any partial file that is found under it was left by a crash."""
        from filelock import FileLock  # Slow to import.

        if not self.directory.exists():
            self.database.query("SELECT 1")  # Creates the home directory with mode 0700.
            self.directory.mkdir(exist_ok=True)
            sync_directory(self.directory.parent)
        with FileLock(self.database.directory / f"{self.table}.lock", timeout=timeout):
            # The second pattern is how safetensors names a file while it writes it.
            for partial in [*self.directory.glob(".*.partial"), *self.directory.glob(".tmp*")]:
                partial.unlink()
            yield

    def _read_verified[Content](self, id: str, checksum: int, load: Callable[[Path], Content]) -> Content:
        with self._translate_file_errors(id):
            is_unchanged = _compute_checksum(self._get_path(id)) == checksum
            content = load(self._get_path(id))  # Even if it has changed, since the parser's error is more specific.
            if not is_unchanged:
                raise ValueError("It has changed since it was saved.")
            return content

    @contextmanager
    def _translate_file_errors(self, id: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            cause = str(getattr(error, "strerror", None) or error).rstrip(".")
            raise ConflictError(f"The file of the {self.noun} {id} is damaged or unreadable: {cause}.") from error


def _compute_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum
