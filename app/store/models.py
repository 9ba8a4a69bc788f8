"""The models of a home: pretrained, trained, imported, and snapshots of running jobs."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from digitlab.app.errors import ConflictError, NotFoundError
from digitlab.app.store.artifacts import ArtifactRepository
from digitlab.app.store.database import COLUMNS_WITH_PERSON_NAME, Database, generate_id, get_timestamp
from digitlab.app.store.people import OWNER, Owned
from digitlab.model.core import model_file
from digitlab.model.core.builtin import EX4_SIDE, load_mnist_split
from digitlab.model.core.evaluation import evaluate
from digitlab.model.core.model import Model
from digitlab.model.core.pretrained import PRETRAINED_MODELS, load_pretrained_model
from digitlab.model.errors import InputError
from digitlab.model.interop.weights.choices import Choice, describe_choices
from digitlab.model.interop.weights.exporting import EXTENSIONS, find_export_error
from digitlab.model.names import MAX_NAME_LENGTH, sanitize_name
from digitlab.model.threads import count_usable_cores

LIVE_PREFIX = "job:"
MAX_SMALL_MODEL_PARAMETERS = 500_000
_MNIST_ACCURACY = "json_extract(record, '$.mnist_accuracy')"


class LayerRecord(BaseModel):
    """Other fields, such as `inputs` and `outputs`, depend on the kind."""

    model_config = ConfigDict(extra="allow")

    kind: str
    shape: list[int] = Field(description="The shape of what the layer gives for one image.")


class ModelRecord(Owned):
    id: str
    name: str
    shipped: bool
    created: str | None
    side: int = Field(description="The network reads images of side × side pixels.")
    parameters: int
    layers: list[LayerRecord]
    loss: str
    settings: dict[str, Any] = Field(description="How it was trained, where that is known.")
    scores: dict[str, float] = Field(description="With the number of images behind each accuracy, where that is known.")
    train_accuracy: float | None
    test_accuracy: float | None = Field(description="On its own data set's test split, or MNIST's if it was imported.")
    mnist_accuracy: float | None = Field(None, description="On MNIST's test set. Null until it has been scored.")
    choices: list[Choice] = Field(default=[], description="The options that its file does not state, as inferred.")
    notes: list[str] = Field(description="What was decided while importing it.")
    formats: list[str] = Field(description="The formats that it can be exported in.")


class ModelRepository(ArtifactRepository[ModelRecord]):
    table, noun, record_type = "models", "model", ModelRecord
    built_in, referencing_settings = PRETRAINED_MODELS, ("start_from",)

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        # The cache of small models has room for one model for each student in a class.
        self._load_small_cached, self._load_large_cached = (lru_cache(size)(self._read_model_file) for size in (64, 4))
        self._load_snapshot_cached = lru_cache(maxsize=count_usable_cores())(self._read_snapshot)

    def load(self, id: str) -> Model:
        """`job:<id>` stands for the latest weights of that job. The result is shared: copy it to change it."""
        if id in PRETRAINED_MODELS:
            with self._translate_file_errors(id):
                return load_pretrained_model(id)
        if id.startswith(LIVE_PREFIX):
            return self._load_live_model(id.removeprefix(LIVE_PREFIX))
        row = self._get_row(id)
        is_small = json.loads(row["record"])["parameters"] <= MAX_SMALL_MODEL_PARAMETERS
        return (self._load_small_cached if is_small else self._load_large_cached)(id, row["checksum"])

    def load_with_current_name(self, id: str) -> Model:
        """Load a model for export. Renaming it does not change its file."""
        return self.load(id) if id.startswith(LIVE_PREFIX) else replace(self.load(id), name=self.get(id).name)

    def get(self, id: str, caller: str = OWNER) -> ModelRecord:
        if not id.startswith(LIVE_PREFIX):
            return super().get(id)
        record = _build_record(id, model := self.load(id))
        return record.model_copy(update={"mnist_accuracy": measure_mnist_accuracy(model)})

    def add(self, model: Model, notes: Sequence[str] = (), person: str = OWNER) -> ModelRecord:
        record = _build_record(id := generate_id(), model, get_timestamp(), notes)
        with self._add_in_transaction(id, record, partial(_write_model_file, model), person):
            return self.get(id)

    def add_for_job(self, id: str, model: Model, person: str) -> AbstractContextManager[sqlite3.Connection]:
        """Store a job's model, in one transaction with the body of the `with` statement."""
        record = _build_record(id, model, get_timestamp())
        return self._add_in_transaction(id, record, partial(_write_model_file, model), person, is_quota_reserved=True)

    def rename(self, id: str, name: str) -> ModelRecord:
        self._reject_built_in(id, "renamed")
        if not (name := sanitize_name(name)):
            raise InputError("must not be empty.", field="name")
        with self.database.transaction() as connection:
            if name.casefold() in self._list_used_names(self._get_row(id)["person"], excluded_id=id):
                raise InputError(f"another model is called “{name}”. Choose one that tells them apart.", field="name")
            connection.execute("UPDATE models SET record = json_set(record, '$.name', ?) WHERE id = ?", (name, id))
        return self.get(id)

    def list_best_per_person(self) -> Sequence[ModelRecord]:
        """Return each person's model with the highest accuracy on MNIST."""
        sql = f"SELECT {COLUMNS_WITH_PERSON_NAME}, max({_MNIST_ACCURACY}) AS best FROM models GROUP BY person"
        return [self._parse_record(row) for row in self.database.query(sql) if row["best"] is not None]

    def list_unscored_ids(self) -> Sequence[str]:
        """Return the models that have no `mnist_accuracy` yet, smallest first."""
        sql = f"SELECT id FROM models WHERE {_MNIST_ACCURACY} IS NULL ORDER BY bytes"
        return [id for (id,) in self.database.query(sql)]

    def store_mnist_accuracy(self, id: str) -> None:
        accuracy = measure_mnist_accuracy(self.load(id))
        with self.database.transaction(durable=False) as connection:
            sql = "UPDATE models SET record = json_set(record, '$.mnist_accuracy', ?) WHERE id = ?"
            connection.execute(sql, (accuracy, id))

    def _list_used_names(self, person: str, excluded_id: str) -> set[str]:
        sql = "SELECT json_extract(record, '$.name') FROM models WHERE person = ? AND id != ?"
        rows = self.database.query(sql, person, excluded_id)
        return {*PRETRAINED_MODELS, *(name.casefold() for (name,) in rows)}

    def _assign_unique_name(self, record: ModelRecord, person: str) -> ModelRecord:
        """Append a number to a name that `person` has already used."""
        used_names, stem = self._list_used_names(person, excluded_id=record.id), record.name[: MAX_NAME_LENGTH - 8]
        names = (f"{stem} ({number})" if number > 1 else record.name for number in count(1))
        return record.model_copy(update={"name": next(name for name in names if name.casefold() not in used_names)})

    def _build_built_in_record(self, id: str, caller: str) -> ModelRecord:
        return _build_record(id, replace(self.load(id), name=id))

    def _load_live_model(self, job_id: str) -> Model:
        sql = "SELECT model, step FROM jobs LEFT JOIN snapshots ON job = id WHERE id = ?"
        for model_id, step in self.database.query(sql, job_id):
            if model_id:
                return self.load(model_id)
            if step is None:
                raise ConflictError(f"Job {job_id} has no weights: it has not started yet, or it left no model.")
            return self._load_snapshot_cached(job_id, step)
        raise NotFoundError(f"There is no job {job_id[:MAX_NAME_LENGTH]!r}, and so no model of it.")

    def _read_model_file(self, id: str, checksum: int) -> Model:
        return self._read_verified(id, checksum, lambda path: model_file.decode_model(path.read_bytes()))

    def _read_snapshot(self, job_id: str, _step: int) -> Model:
        if rows := self.database.query("SELECT content FROM snapshots WHERE job = ?", job_id):
            return model_file.decode_model(rows[0]["content"])
        return self._load_live_model(job_id)  # The job has just ended.


def _write_model_file(model: Model, path: Path) -> None:
    path.write_bytes(model_file.encode_model(model))


def measure_mnist_accuracy(model: Model) -> float:
    accuracy = _get_known_mnist_accuracy(model)
    return evaluate(model, load_mnist_split("t10k")).accuracy if accuracy is None else accuracy


def _get_known_mnist_accuracy(model: Model) -> float | None:
    """The test images of ex4 are MNIST's, shrunk as they are for any model of that size."""
    dataset = model.settings.get("dataset", "mnist")
    tested_on_mnist = dataset == "mnist" or (dataset == "ex4" and model.side == EX4_SIDE)
    return model.scores.get("mnist_accuracy", model.scores.get("test_accuracy") if tested_on_mnist else None)


def _build_record(id: str, model: Model, created: str | None = None, notes: Sequence[str] = ()) -> ModelRecord:
    return ModelRecord(
        id=id,
        name=sanitize_name(model.name) or id,
        shipped=id in PRETRAINED_MODELS,
        created=created,
        side=model.side,
        parameters=model.network.parameters.size,
        layers=[
            LayerRecord(shape=list(shape), **model_file.encode_layer(layer))
            for layer, shape in zip(model.network.layers, model.shapes[1:], strict=True)
        ],
        loss=model.network.loss.name,
        settings=model.settings,
        scores=model.scores,
        train_accuracy=model.scores.get("train_accuracy"),
        test_accuracy=model.scores.get("test_accuracy"),
        mnist_accuracy=_get_known_mnist_accuracy(model),
        choices=describe_choices(model),
        notes=list(notes),
        formats=[format for format in EXTENSIONS if not find_export_error(model, format)],
    )
