import pytest

from digitlab.model.core.builtin import load_mnist
from digitlab.model.core.dataset import Dataset
from digitlab.model.training.loop import train
from digitlab.model.training.settings import Settings


@pytest.fixture(scope="session")
def small_dataset():
    """1,003 training images, so that the last batch of an epoch is always partial."""
    return Dataset(load_mnist().train[:1003], load_mnist().test[:300])


@pytest.fixture
def run_training(small_dataset):
    """A function that trains, by default on `small_dataset`, and returns the model and its reported metrics."""

    def train_with_history(dataset=small_dataset, start=None, checkpoint=None, **settings):
        history = []
        model = train(
            Settings(**settings),
            dataset,
            start=start,
            checkpoint=checkpoint,
            report=lambda metrics, _: history.append(metrics),
        )
        return model, history

    return train_with_history
