"""Digits that users have labelled, for fine-tuning a model on their handwriting."""

import sqlite3
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from digitlab.app.errors import NotFoundError
from digitlab.app.store.database import PAGE_SIZE, Database, Listing, get_timestamp
from digitlab.app.store.people import OWNER, check_quota
from digitlab.model.arrays import Array
from digitlab.model.core.dataset import Dataset, Split, convert_to_uint8
from digitlab.model.errors import LimitError
from digitlab.model.inspection.display import ImageRows, round_for_display

IMAGE_SIDE = 28
MAX_CORRECTIONS = 10_000
MAX_STORED_POINTS = 2_000


class Drawing(BaseModel):
    """The input that a correction was made on, as it was sent."""

    strokes: list[list[list[float]]]
    digit: int | None = None
    length: int | None = None


class Correction(BaseModel):
    id: int
    created: str
    label: int
    held_out: bool = Field(description="Whether it is in the test split, and so never trained on.")
    pixels: ImageRows
    drawing: Drawing | None = Field(description=f"If it was made on strokes of up to {MAX_STORED_POINTS:,} points.")


class CorrectionRepository:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(
        self,
        image: Array,
        label: int,
        held_out: bool | None = None,
        drawing: Drawing | None = None,
        person: str = OWNER,
    ) -> Correction:
        """Store a 28×28 `image` with ink 1. A duplicate updates the stored one, so it is never in both splits.

        By default, `held_out` is true for each label's 2nd, 7th, 12th image and so on: a fifth, starting early.
        """
        content = convert_to_uint8(image).tobytes()
        point_count = sum(len(stroke) or 1 for stroke in drawing.strokes) if drawing else 0
        strokes = drawing.model_dump_json() if drawing and point_count <= MAX_STORED_POINTS else None
        parameters = {"person": person, "image": content, "label": label, "held_out": held_out}
        is_same = "person = :person AND image = :image"
        with self.database.transaction() as connection:
            sql = f"UPDATE corrections SET label = :label, held_out = coalesce(:held_out, held_out) WHERE {is_same}"
            if not connection.execute(sql, parameters).rowcount:
                ((stored_count,),) = self.database.query("SELECT count(*) FROM corrections WHERE person = ?", person)
                if stored_count >= MAX_CORRECTIONS:
                    raise LimitError(f"There are {MAX_CORRECTIONS:,} corrections, which is the limit. Delete some.")
                check_quota(self.database, person, len(content) + len(strokes or ""))
                connection.execute(
                    "INSERT INTO corrections (created, label, held_out, image, drawing, person) "
                    "SELECT :now, :label, coalesce(:held_out, count(*) > 5 * total(held_out)), :image, :strokes, "
                    ":person FROM corrections WHERE person = :person AND label = :label",
                    parameters | {"now": get_timestamp(), "strokes": strokes},
                )
            row = connection.execute(f"SELECT * FROM corrections WHERE {is_same}", parameters).fetchone()
        return _build_record(row)

    def list(self, limit: int = PAGE_SIZE, before: int | None = None, person: str = OWNER) -> Listing[Correction]:
        page = self.database.fetch_page("corrections", limit, before, [person])
        return Listing([_build_record(row) for row in page.items], page.before)

    def get_owner_id(self, id: int) -> str:
        for (person,) in self.database.query("SELECT person FROM corrections WHERE number = ?", id):
            return str(person)
        raise NotFoundError(f"There is no correction {id}.")

    def delete(self, id: int) -> None:
        self.database.delete_rows("DELETE FROM corrections WHERE number = ?", id)

    def load_dataset(self, person: str = OWNER) -> Dataset:
        """The held-out corrections are the test split. Either split may be empty."""
        sql = "SELECT label, held_out, image FROM corrections WHERE person = ? ORDER BY number"
        split = convert_rows_to_split(rows := self.database.query(sql, person))
        held_out = np.array([row["held_out"] for row in rows], bool)
        return Dataset(split[~held_out], split[held_out])


def convert_rows_to_split(rows: Sequence[sqlite3.Row]) -> Split:
    images = np.frombuffer(b"".join(row["image"] for row in rows), np.uint8).reshape(-1, IMAGE_SIDE, IMAGE_SIDE)
    return Split(images, np.array([row["label"] for row in rows], np.uint8))


def convert_row_to_pixels(row: sqlite3.Row) -> ImageRows:
    pixels: ImageRows = round_for_display(convert_rows_to_split([row]).images[0] / 255).tolist()
    return pixels


def _build_record(row: sqlite3.Row) -> Correction:
    drawing = row["drawing"] and Drawing.model_validate_json(row["drawing"])
    derived_fields = {"id": row["number"], "pixels": convert_row_to_pixels(row), "drawing": drawing}
    return Correction.model_validate(dict(row) | derived_fields)
