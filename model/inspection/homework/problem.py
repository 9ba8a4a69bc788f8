"""A small problem for a learner's code, and the snippets that load it and save the answer."""

import io
from typing import Literal, NamedTuple

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.builtin import EX4_SIDE, load_mnist_split
from digitlab.model.core.dataset import encode_one_hot

ProblemKind = Literal["octave", "ng", "nielsen"]

IMAGE_COUNT = 12  # With 10, a transposed output matrix would have the correct shape.
LAMBDA = 3.0  # With 1, a missing factor λ would be undetectable.


class ProblemFormat(NamedTuple):
    title: str
    extension: str
    snippet: str


PROBLEM_FORMATS: dict[ProblemKind, ProblemFormat] = {
    "octave": ProblemFormat(
        "Ng, in Octave or MATLAB",
        ".mat",
        "load problem.mat\n"
        "[J, grad] = nnCostFunction(nn_params, 400, 25, 10, X, y, lambda);\n"
        "save -v7 answer.mat Theta1 Theta2 nn_params X y lambda J grad",
    ),
    "ng": ProblemFormat(
        "Ng, in Python",
        ".npz",
        'p = dict(np.load("problem.npz"))  # y runs from 0 to 9. nn_params is unrolled row by row.\n'
        'J, grad = nnCostFunction(p["nn_params"], 400, 25, 10, p["X"], p["y"], p["lambda"])\n'
        'np.savez("answer.npz", **p, J=J, grad=grad)',
    ),
    "nielsen": ProblemFormat(
        "Nielsen, in Python",
        ".npz",
        'p = dict(np.load("problem.npz"))  # Each image is a column of X, and what is wanted a column of y.\n'
        "# J is the mean of either cost, plus λ/2m Σ w². The nablas are its gradient.\n"
        'J, nabla_w, nabla_b = my_backprop([p["w1"], p["w2"]], [p["b1"], p["b2"]], p["X"], p["y"], p["lambda"])\n'
        'np.savez("answer.npz", **p, J=J, nabla_w1=nabla_w[0], nabla_w2=nabla_w[1],\n'
        "         nabla_b1=nabla_b[0], nabla_b2=nabla_b[1])",
    ),
}


def build_problem_file(kind: ProblemKind) -> bytes:
    """Return the contents of the problem file: .mat for "octave", and otherwise .npz."""
    arrays, buffer = _create_problem_arrays(kind) | {"lambda": np.array(LAMBDA)}, io.BytesIO()
    if kind == "octave":
        from scipy.io import savemat  # Slow to import.

        savemat(buffer, arrays, oned_as="column")
    else:
        np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _create_problem_arrays(kind: ProblemKind) -> dict[str, Array]:
    """The weights are small enough that no unit saturates, because saturation would hide mistakes."""
    split, rng = load_mnist_split("train")[20 : 20 + IMAGE_COUNT], np.random.default_rng(0)
    if kind == "nielsen":
        shapes = {"w1": (15, 784), "b1": (15, 1), "w2": (10, 15), "b2": (10, 1)}
        x, y = split.pixels(28).reshape(IMAGE_COUNT, -1).T.astype(float), encode_one_hot(split.labels, 10).astype(float)
        return {name: rng.uniform(-0.3, 0.3, shape) for name, shape in shapes.items()} | {"X": x, "y": y}
    thetas = {"Theta1": rng.uniform(-0.3, 0.3, (25, 401)), "Theta2": rng.uniform(-0.3, 0.3, (10, 26))}
    x = split.pixels(EX4_SIDE).mT.reshape(IMAGE_COUNT, -1).astype(float)
    y = np.where(split.labels == 0, 10.0, split.labels) if kind == "octave" else split.labels.astype(int)
    unrolled = np.concatenate([theta.ravel("F" if kind == "octave" else "C") for theta in thetas.values()])
    return thetas | {"nn_params": unrolled, "X": x, "y": y}
