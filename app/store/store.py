"""The home directory, and the repositories of everything that users create."""

import os
from pathlib import Path

import platformdirs

from digitlab.app.store import corrections, datasets, jobs, models
from digitlab.app.store.classroom import ClassroomRepository
from digitlab.app.store.database import Database
from digitlab.app.store.handwriting import HandwritingRepository
from digitlab.app.store.job_queue import JobQueue
from digitlab.app.store.people import CLASS, PersonRepository, revoke_tokens
from digitlab.model.files import write_atomically


def get_default_directory() -> Path:
    return platformdirs.user_data_path("digitlab", appauthor=False)


class Store:
    """The home is `directory`, else $DIGITLAB_HOME, else the user's data directory. It is created at first use."""

    def __init__(self, directory: Path | None = None) -> None:
        path = directory or os.environ.get("DIGITLAB_HOME") or get_default_directory()
        self.directory = Path(path).expanduser().absolute()
        self.database = Database(self.directory)
        self.models = models.ModelRepository(self.database)
        self.corrections = corrections.CorrectionRepository(self.database)
        self.handwriting = HandwritingRepository(self.database)
        self.datasets = datasets.DatasetRepository(self.database, self.corrections, self.handwriting)
        self.jobs = jobs.JobRepository(self.database, self.models)
        self.queue = JobQueue(self.database, self.jobs)
        self.people, self.classroom = PersonRepository(self.database), ClassroomRepository(self.database)

    def prepare(self) -> None:
        """Raise StorageError unless the home is writable, and remove the partial files of crashes."""
        with self.database.transaction():
            probe = self.directory / "probe"
            write_atomically(probe, b"probe")
            probe.unlink()
        with self.database.translate_storage_errors():
            self.models.remove_partial_files()
            self.datasets.remove_partial_files()
        self.database.create_reserve_file()

    def remove_person(self, id: str, reason: str) -> None:
        """Remove a person and their data. Their row is deleted last, so that this can be retried after a crash."""
        with self.database.transaction() as connection:
            revoke_tokens(connection, id, reason)
        self._delete_all_owned_by(id)
        self.database.delete_rows("DELETE FROM people WHERE id = ?", id)
        self._delete_all_owned_by(id)  # A concurrent upload may have added more.

    def clear_class(self) -> None:
        """Delete everything but the owner's data, and revoke the class's link."""
        self.classroom.renew_links(include_owner=False)
        for person in self.people.list():
            self.remove_person(person.id, "The class has ended, and its work was cleared away.")
        self._delete_all_owned_by(CLASS)
        self.classroom.update_rules(round_is_open=False)
        self.database.delete_rows("DELETE FROM handwriting")
        self.database.vacuum(force=True)

    def _delete_all_owned_by(self, person: str) -> None:
        for repository in (self.jobs, self.models, self.datasets):
            repository.delete_all_owned_by(person)
        self.database.delete_rows("DELETE FROM corrections WHERE person = ?", person)
