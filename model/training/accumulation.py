"""Gradient accumulation: backpropagate a large batch in chunks that fit the CPU cache, on two threads."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import ceil

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.network.network import Network
from digitlab.model.threads import run_on_two_threads

BackpropagateFunction = Callable[[Array, Array, float], Array]


class GradientAccumulator:
    """Two threads take alternate chunks. Each has a replica that shares the parameters and has its own gradient."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._replicas = [Network(network.layers, network.loss, network.parameters) for _ in range(2)]

    def __call__(self, xs: Sequence[Array], ys: Sequence[Array], decay: float = 0.0) -> list[Array]:
        """Set the network's gradient for the batch with the chunks `xs` and `ys`, and return each chunk's logits."""
        example_count, logits = sum(x.shape[-1] for x in xs), list(ys)

        def accumulate_gradient(thread_index: int) -> Array:
            replica, total = self._replicas[thread_index], np.zeros(1, self.network.gradient.dtype)
            for index in range(thread_index, len(xs), 2):
                logits[index] = replica.backpropagate(xs[index], ys[index])
                total = total + replica.gradient * (xs[index].shape[-1] / example_count)
            return total

        np.add(*run_on_two_threads(accumulate_gradient), out=self.network.gradient)
        self.network.add_decay(decay)
        return logits


def create_backpropagate_function(network: Network, batch_size: int, chunk_size: int) -> BackpropagateFunction:
    """Return the fastest equivalent of `network.backpropagate` for batches of `batch_size`.

    The chunks do not depend on the number of cores, so neither do the trained weights.
    """
    if batch_size <= chunk_size / 2:
        return network.backpropagate
    accumulator = GradientAccumulator(network)

    def backpropagate_in_chunks(x: Array, y: Array, decay: float) -> Array:
        example_count = x.shape[-1]
        chunk_count = min(example_count, 2 * ceil(example_count / (2 * chunk_size)))
        bounds = (example_count * index // chunk_count for index in range(chunk_count + 1))
        chunks = [slice(start, stop) for start, stop in pairwise(bounds)]
        return np.hstack(accumulator([x[:, chunk] for chunk in chunks], [y[:, chunk] for chunk in chunks], decay))

    return backpropagate_in_chunks
