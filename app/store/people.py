"""The people of a home, their tokens and their storage quota."""

import hashlib
import secrets
import sqlite3

from pydantic import BaseModel, Field

from digitlab.app.errors import ConflictError, NotFoundError
from digitlab.app.store.database import Database, generate_id, get_timestamp
from digitlab.model.errors import InputError, LimitError
from digitlab.model.names import sanitize_name

OWNER, CLASS = "owner", "class"  # CLASS is anyone who uses the class's token without joining.
MAX_NICKNAME_LENGTH = 30
MAX_PEOPLE = 200
MEGABYTE = 2**20

# A queued or running job counts with its estimated peak storage.
_STORED_BYTES_SQL = """
SELECT (SELECT total(bytes) FROM models WHERE person = ?1) + (SELECT total(bytes) FROM datasets WHERE person = ?1)
    + (SELECT total(length(image) + length(coalesce(drawing, ''))) FROM corrections WHERE person = ?1)
    + (SELECT total(bytes + length(settings)) FROM jobs WHERE person = ?1)
"""


class Owned(BaseModel):
    person: str | None = Field(default=None, description="The id of its owner. Null if it is built in.")
    person_name: str | None = None


class Person(BaseModel):
    id: str
    name: str
    created: str | None = Field(None, description="When they joined. The owner and the class's token never did.")
    stored_bytes: int


class PersonRepository:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, name: str) -> tuple[Person, str]:
        """Return the new person with their token, of which only a digest is kept."""
        id = generate_id()
        with self.database.transaction() as connection:
            if connection.execute("SELECT count(created) FROM people").fetchone()[0] >= MAX_PEOPLE:
                raise LimitError(f"The class has {MAX_PEOPLE} people, which is the limit. Ask the teacher.")
            row = id, self._validate_name(name, id), get_timestamp()
            connection.execute("INSERT INTO people (id, name, created) VALUES (?, ?, ?)", row)
            return self.get(id), issue_token(connection, id)

    def get(self, id: str) -> Person:
        for row in self.database.query("SELECT * FROM people WHERE id = ?", id):
            return Person(**dict(row), stored_bytes=count_stored_bytes(self.database, id))
        raise NotFoundError(f"Nobody in the class has the id {id[:40]!r}.")

    def list(self) -> list[Person]:
        """Return the people who have joined, newest first."""
        rows = self.database.query("SELECT * FROM people WHERE created IS NOT NULL ORDER BY number DESC")
        return [Person(**dict(row), stored_bytes=count_stored_bytes(self.database, row["id"])) for row in rows]

    def rename(self, id: str, name: str) -> Person:
        with self.database.transaction() as connection:
            connection.execute("UPDATE people SET name = ? WHERE id = ?", (self._validate_name(name, id), id))
            return self.get(id)

    def resolve_token(self, token: str) -> tuple[str | None, str | None]:
        """Return the token's person, or else the reason for its revocation. Both are None for an unknown token."""
        rows = self.database.query("SELECT person, ended FROM tokens WHERE digest = ?", _hash_token(token))
        return (rows[0]["person"], rows[0]["ended"]) if rows else (None, None)

    def _validate_name(self, requested_name: str, id: str) -> str:
        if not 1 <= len(name := sanitize_name(requested_name)) <= MAX_NICKNAME_LENGTH:
            raise InputError(f"give a nickname of 1 to {MAX_NICKNAME_LENGTH} characters.", field="name")
        others = self.database.query("SELECT name FROM people WHERE id != ?", id)
        if name.casefold() in {other.casefold() for (other,) in others}:
            raise ConflictError(f"someone is called “{name}” already. Add a letter, or pick another.", field="name")
        return name


def issue_token(connection: sqlite3.Connection, person: str) -> str:
    token = secrets.token_hex(16)
    connection.execute("INSERT INTO tokens (digest, person) VALUES (?, ?)", (_hash_token(token), person))
    return token


def revoke_tokens(connection: sqlite3.Connection, person: str, reason: str) -> None:
    connection.execute("UPDATE tokens SET person = NULL, ended = ? WHERE person = ?", (reason, person))


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def count_stored_bytes(database: Database, person: str) -> int:
    return int(database.query(_STORED_BYTES_SQL, person)[0][0])


def check_quota(database: Database, person: str, size: int) -> None:
    """Raise if `size` more bytes would exceed the quota of `person`, or if that person has been removed."""
    if person == OWNER:
        return
    if not database.query("SELECT 1 FROM people WHERE id = ?", person):
        raise NotFoundError("You are no longer in the class.")
    ((quota,),), stored = database.query("SELECT quota_megabytes FROM classroom"), count_stored_bytes(database, person)
    if stored + size > quota * MEGABYTE:
        raise LimitError(
            f"That takes {size / MEGABYTE:,.1f} MB once stored, and you have used {stored / MEGABYTE:,.1f} of your "
            f"quota of {quota:,g} MB. Delete something, or ask the teacher for more."
        )
