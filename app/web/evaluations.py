"""Model evaluation with an LRU cache, because the page requests a confusion matrix cell by cell."""

from functools import lru_cache
from typing import Literal

from digitlab.app.errors import attach_field
from digitlab.app.store.datasets import MUTABLE_DATASETS
from digitlab.app.store.store import Store
from digitlab.app.web.users import CurrentUser
from digitlab.model.core.dataset import Split
from digitlab.model.core.evaluation import Evaluation, evaluate
from digitlab.model.core.model import Model

SplitName = Literal["train", "test"]


def load_split(user: CurrentUser, dataset_id: str, split_name: SplitName) -> Split:
    with attach_field("dataset"):
        dataset = user.load_dataset(dataset_id)
    return dataset.train if split_name == "train" else dataset.test


def evaluate_model(user: CurrentUser, model_id: str, dataset_id: str, split_name: SplitName, l2: float) -> Evaluation:
    model = user.load_model(model_id)
    if dataset_id in MUTABLE_DATASETS:
        return evaluate(model, load_split(user, dataset_id, split_name), l2)
    with attach_field("dataset"):
        user.store.datasets.get_owner_id(user.authorize_dataset(dataset_id))  # Raises if it has been deleted.
    return _evaluate_cached(user.store, model, dataset_id, split_name, l2)


@lru_cache(maxsize=64)
def _evaluate_cached(store: Store, model: Model, dataset_id: str, split_name: SplitName, l2: float) -> Evaluation:
    return evaluate(model, getattr(store.datasets.load(dataset_id), split_name), l2)
