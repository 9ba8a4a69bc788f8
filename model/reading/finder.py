"""One look of the finder, the network that marks each character in a picture with its box and class."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image
from scipy import ndimage

from digitlab.model.arrays import Array
from digitlab.model.core.model_file import decode_network
from digitlab.model.core.pretrained import WEIGHTS_DIRECTORY, translate_load_errors
from digitlab.model.network.layers import sigmoid
from digitlab.model.network.losses import SigmoidCrossEntropy, softmax
from digitlab.model.network.network import Network
from digitlab.model.reading import outputs
from digitlab.model.reading.outputs import BEST_SIZE, CELL, SPOT
from digitlab.model.reading.sightings import SIGHTING

FILE = WEIGHTS_DIRECTORY / "finder.safetensors"
TILE, REACH = 512, 48  # The side of what passes through the network at once, and how far beyond that it sees.
FAINTEST = -3.5  # The z of the least chance of a character that is worth noting, 3%.
NEIGHBOURS = np.indices((5, 5)).reshape(2, -1)


@cache
def network() -> Network:
    with translate_load_errors("finder"):
        return decode_network(FILE.read_bytes(), SigmoidCrossEntropy())[0]  # Reading needs no loss.


@dataclass(frozen=True, eq=False)
class Look:
    """A region of the picture, from `origin` on and enlarged by `scale`: what the finder saw, and two of its maps."""

    origin: Array
    scale: Array
    seen: Array
    offsets: Array
    ink: Array


def look_at(grey: Image.Image, region: Array, scale: float) -> tuple[Look, Array]:
    """Return the look and its sightings."""
    region = region.clip(0, grey.size * 2)
    columns, rows = np.rint((region[2:] - region[:2]) * scale).clip(1).astype(int).tolist()
    view = grey.resize((columns, rows), Image.Resampling.BICUBIC, tuple(region.tolist()), reducing_gap=2)
    spots = outputs.by_spot(_forward(seen := outputs.contrast(np.asarray(view, np.float32))))
    quarters = sigmoid(spots[outputs.INK]).reshape(2, 2, *spots.shape[1:])
    ink = quarters.transpose(2, 0, 3, 1).reshape(2 * spots.shape[1], -1)
    look = Look(region[:2], (columns, rows) / (region[2:] - region[:2]), seen, spots[outputs.OFFSET].copy(), ink)
    return look, _sightings(spots, look)


def _sightings(spots: Array, look: Look) -> Array:
    """Spots that point at the same place are one character. The surest leads, and all have a say."""
    z = spots[outputs.CENTRE]
    rows, columns = np.nonzero((z > FAINTEST) & (z > ndimage.maximum_filter(z, 3) - 3))
    own, z = spots[:, rows, columns], z[rows, columns]
    places = (np.array([columns, rows]) + 0.5) * SPOT + own[outputs.OFFSET] * CELL
    reach = np.maximum(0.25 * BEST_SIZE * np.exp(own[outputs.EXTENT][:2].clip(-3, 2)), 3)

    numbered = np.full(np.add(spots.shape[1:], 4), -1)
    numbered[rows + 2, columns + 2] = np.arange(len(rows))
    others = numbered[rows[:, None] + NEIGHBOURS[0], columns[:, None] + NEIGHBOURS[1]]
    agree = (others >= 0) & (np.abs(places[:, others] - places[..., None]) < reach[..., None]).all(axis=0)
    leads = ~(agree & (z[others] > z[:, None])).any(axis=1)
    others, say = others[leads], (agree * sigmoid(z)[others] ** 2)[leads]
    pooled, middle = ((values[:, others] * say).sum(axis=2) / say.sum(axis=1) for values in (own, places))

    found, extent = np.zeros(len(others), SIGHTING), BEST_SIZE * np.exp(pooled[outputs.EXTENT].clip(-3, 2))
    half = (extent[:2].T - 2).clip(1) / 2
    found["box"] = np.hstack([look.origin + (middle.T + way * half) / look.scale for way in (-1, 1)])
    found["size"], found["chance"] = extent[2] / look.scale[1], sigmoid(z[leads])
    found["joins"], found["look"], found["scale"] = sigmoid(pooled[outputs.JOINS]).T, look, look.scale[1]
    found["turns"], found["classes"] = (softmax(pooled[part]).T for part in (outputs.TURNS, outputs.CLASS))
    return found


def _forward(seen: Array) -> Array:
    """In tiles, because all of a large picture at once would take hundreds of megabytes."""

    def tile(top: int, left: int) -> Array:
        above, before = min(top, REACH), min(left, REACH)
        part = seen[top - above : top + TILE + REACH, None, left - before : left + TILE + REACH, None]
        return network().compute_logits(part)[above // CELL :, :, before // CELL :, 0][
            : TILE // CELL, :, : TILE // CELL
        ]

    lefts = range(0, seen.shape[1], TILE)
    return np.concatenate([np.dstack([tile(top, left) for left in lefts]) for top in range(0, len(seen), TILE)])
