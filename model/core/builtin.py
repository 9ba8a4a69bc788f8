"""The two built-in data sets."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from digitlab.model.core.dataset import Dataset, Split
from digitlab.model.threads import run_on_two_threads

MNIST_DIRECTORY = Path(__file__).with_name("mnist_files")
EX4_SIDE = 20
EX4_IMAGES_PER_DIGIT = 500


@cache
def load_mnist_split(prefix: str) -> Split:
    """`prefix` is "train" or "t10k", as in the file names."""
    images = _read_gzip_file(f"{prefix}-images-idx3-ubyte.gz")
    labels = _read_gzip_file(f"{prefix}-labels-idx1-ubyte.gz")
    return Split(
        np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28), np.frombuffer(labels, np.uint8, offset=8)
    )


def _read_gzip_file(name: str) -> bytes:
    """A gzip file ends with its uncompressed size. With that `bufsize`, zlib avoids a copy and is 20% faster."""
    compressed = (MNIST_DIRECTORY / name).read_bytes()
    return zlib.decompress(compressed, wbits=31, bufsize=int.from_bytes(compressed[-4:], "little"))


@cache
def load_mnist() -> Dataset:
    return Dataset(*run_on_two_threads(lambda index: load_mnist_split(("train", "t10k")[index])))


@cache
def load_ex4() -> Dataset:
    """The images of Ng's exercise: MNIST's first 500 of each digit, resized to 20×20. The test split is MNIST's."""
    mnist = load_mnist()
    indices = np.concatenate(
        [np.flatnonzero(mnist.train.labels == digit)[:EX4_IMAGES_PER_DIGIT] for digit in range(10)]
    )
    train, test = (Split(split.pixels(EX4_SIDE), split.labels) for split in (mnist.train[indices], mnist.test))
    return Dataset(train, test)


BUILT_IN_DATASETS: dict[str, Callable[[], Dataset]] = {"mnist": load_mnist, "ex4": load_ex4}
