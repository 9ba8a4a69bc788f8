"""The presets `nielsen` and `ng` in scikit-learn. Each benchmark returns the training seconds and an accuracy.

As a script with the arguments SEED LEARNING_RATE..., it trains `nielsen` at each rate and prints the best accuracy.
"""

import sys
import warnings

from harness import measure_seconds
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from digitlab.model.core.builtin import load_ex4, load_mnist


def train_nielsen(epochs, thread_limit, seed, learning_rate=0.3):
    """scikit-learn uses the cross-entropy loss, whose steps are about ten times those of the quadratic loss."""
    options = {"solver": "sgd", "batch_size": 10, "learning_rate_init": learning_rate, "momentum": 0, "alpha": 0}
    return train_classifier(
        15, options | {"max_iter": epochs}, load_mnist().train[:50_000], load_mnist().test, thread_limit, seed
    )


def train_ng(thread_limit, seed):
    options = {"solver": "lbfgs", "alpha": 1, "max_iter": 250, "max_fun": 250}
    return train_classifier(25, options, load_ex4().train, load_ex4().train, thread_limit, seed)


def train_classifier(unit_count, options, train_split, score_split, thread_limit, seed):
    classifier = MLPClassifier([unit_count], "logistic", tol=0, n_iter_no_change=10**6, random_state=seed, **options)
    with threadpool_limits(thread_limit), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        seconds = measure_seconds(classifier.fit, *flatten_split(train_split))
    return seconds, classifier.score(*flatten_split(score_split))


def flatten_split(split):
    return split.pixels(split.images.shape[-1]).reshape(len(split), -1), split.labels


if __name__ == "__main__":
    runs = Parallel(n_jobs=-1)(delayed(train_nielsen)(30, 1, int(sys.argv[1]), float(rate)) for rate in sys.argv[2:])
    print(max(accuracy for _, accuracy in runs))
