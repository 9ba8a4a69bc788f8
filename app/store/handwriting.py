"""The digits that a class has written in its rounds. They are only ever a test set."""

import sqlite3

from pydantic import Field

from digitlab.app.errors import ConflictError, NotFoundError
from digitlab.app.store.corrections import convert_row_to_pixels, convert_rows_to_split
from digitlab.app.store.database import PAGE_SIZE, Database, Listing
from digitlab.app.store.people import Owned, check_quota
from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.core.dataset import Dataset, Split, convert_to_uint8
from digitlab.model.inspection.display import ImageRows


class WrittenDigit(Owned):
    id: int
    round: int
    label: int
    pixels: ImageRows = Field(description="28×28, as a network sees it.")


class HandwritingRepository:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, image: Array, label: int, person: str) -> WrittenDigit:
        """Replaces what `person` wrote for `label` earlier in the round."""
        with self.database.transaction() as connection:
            check_quota(self.database, person, 0)
            cursor = connection.execute(
                "REPLACE INTO handwriting (person, round, label, image) "
                "SELECT ?, round, ?, ? FROM classroom WHERE round_is_open",
                (person, label, convert_to_uint8(image).tobytes()),
            )
            if not cursor.rowcount:
                raise ConflictError("No round is open. The teacher starts one.")
            return self.get(cursor.lastrowid or 0)

    def get(self, id: int) -> WrittenDigit:
        if row := self.database.fetch_row("handwriting", "number", id):
            return _build_record(row)
        raise NotFoundError(f"There is no drawing {id}.")

    def list(
        self, limit: int = PAGE_SIZE, before: int | None = None, person: str | None = None
    ) -> Listing[WrittenDigit]:
        page = self.database.fetch_page("handwriting", limit, before, person and [person])
        return Listing([_build_record(row) for row in page.items], page.before)

    def delete(self, id: int) -> None:
        self.database.delete_rows("DELETE FROM handwriting WHERE number = ?", id)

    def list_missing_digits(self, person: str) -> tuple[int, ...]:
        """Return the digits that `person` has not yet written in the latest round."""
        sql = "SELECT label FROM handwriting JOIN classroom USING (round) WHERE person = ?"
        written = {label for (label,) in self.database.query(sql, person)}
        return tuple(digit for digit in range(DIGIT_COUNT) if digit not in written)

    def load_with_ids(self) -> tuple[tuple[int, ...], Split]:
        """Return the ids of all drawings, and their images."""
        rows = self.database.query("SELECT * FROM handwriting ORDER BY number")
        return tuple(row["number"] for row in rows), convert_rows_to_split(rows)

    def load_dataset(self) -> Dataset:
        _, split = self.load_with_ids()
        return Dataset(split[:0], split)


def _build_record(row: sqlite3.Row) -> WrittenDigit:
    return WrittenDigit(**dict(row), id=row["number"], pixels=convert_row_to_pixels(row))
