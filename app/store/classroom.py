"""The class's settings: its links, its limits, and whether a round of writing is open."""

import secrets
import sqlite3
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel, Field

from digitlab.app.store.database import Database
from digitlab.app.store.people import CLASS, OWNER, issue_token, revoke_tokens

JOIN_CODE_ALPHABET, JOIN_CODE_LENGTH = "BCDFGHJKMNPQRSTVWXZ", 6  # With no vowels they spell no word.
LINK_REVOKED_MESSAGE = "This link has ended, because new links were made. Ask the teacher for the new one."


class Links(NamedTuple):
    owner_token: str
    class_token: str
    code: str


class Rules(BaseModel):
    time_limit: float = Field(description="The seconds after which a student's run is stopped and kept.")
    quota_megabytes: float = Field(description="How much each student may store.")
    round: int = Field(description="How many rounds of writing there have been.")
    round_is_open: bool


class ClassroomRepository:
    def __init__(self, database: Database) -> None:
        self.database = database

    def get_links(self) -> Links:
        """Links are created at first use, and are valid until they are renewed."""
        (row,) = self.database.query("SELECT owner_token, class_token, code FROM classroom")
        if None not in row:
            return Links(*row)
        for path in self.database.directory.glob("digitlab.sqlite*"):
            with suppress(OSError):  # An existing directory may be readable by other users.
                path.chmod(0o600)
        with self.database.transaction() as connection:
            if connection.execute("SELECT code FROM classroom").fetchone()[0] is None:
                _rotate_tokens(connection, OWNER, CLASS)
        return self.get_links()

    def renew_links(self, *, include_owner: bool = True) -> Links:
        """The tokens of people who have joined stay valid."""
        self.get_links()
        with self.database.transaction() as connection:
            _rotate_tokens(connection, CLASS, *[OWNER] * include_owner)
        return self.get_links()

    def get_rules(self) -> Rules:
        return Rules(**dict(self.database.query("SELECT * FROM classroom")[0]))

    def update_rules(
        self, time_limit: float | None = None, quota_megabytes: float | None = None, round_is_open: bool | None = None
    ) -> Rules:
        """Opening a round when none is open begins a new one."""
        with self.database.transaction() as connection:
            connection.execute(
                "UPDATE classroom SET time_limit = coalesce(?1, time_limit), "
                "quota_megabytes = coalesce(?2, quota_megabytes), "
                "round = round + (coalesce(?3, 0) > round_is_open), round_is_open = coalesce(?3, round_is_open)",
                (time_limit, quota_megabytes, round_is_open),
            )
        return self.get_rules()


def _rotate_tokens(connection: sqlite3.Connection, *people: str) -> None:
    for person in people:
        revoke_tokens(connection, person, LINK_REVOKED_MESSAGE)
        connection.execute(f"UPDATE classroom SET {person}_token = ?", (issue_token(connection, person),))
    code = "".join(secrets.choice(JOIN_CODE_ALPHABET) for _ in range(JOIN_CODE_LENGTH))
    connection.execute("UPDATE classroom SET code = ?", (code,))
