"""Characters as the finder saw them, and how to tell when two sightings are of one character."""

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.reading import boxes
from digitlab.model.reading.outputs import BEST_SIZE, CLASSES

FAINT, SEEN, PLAIN = 0.1, 0.5, 0.9  # Chances.
POINT, COMMA = map(CLASSES.index, ".,")
DIGIT, POINTS = "digit", (".", ",", ":")  # Kinds. Each class that is no digit is a kind of its own.

# Places are in the pixels of the picture. `size` is the height of the writing around the character, and `chance` that
# of its being there. The lists are the finder's outputs as probabilities, from the `look` at this `scale`.
SIGHTING = np.dtype(
    [
        *[("box", "f8", 4), ("size", "f8"), ("chance", "f8"), ("kind", "U5")],
        *[("joins", "f8", 2), ("turns", "f8", 4), ("classes", "f8", len(CLASSES)), ("look", "O"), ("scale", "f8")],
    ]
)
NOTHING = np.empty(0, SIGHTING)


def are(found: Array, kinds: tuple[str, ...]) -> Array:
    """As np.isin, which takes several times as long on a few strings."""
    return np.array([kind in kinds for kind in found["kind"].tolist()], bool)


def class_chances(found: Array) -> Array:
    """Return the chance that the likeliest class is right. A point and a comma count as one."""
    classes = found["classes"]
    chances: Array = np.maximum(classes.max(axis=-1), classes[..., POINT] + classes[..., COMMA])
    return chances


def certainty(found: Array) -> Array:
    """Return how far it is settled whether each is there, what it is and whether a space comes before it."""
    chance, joins = found["chance"], found["joins"][:, 0]
    settled: Array = np.where(chance > SEEN, chance * class_chances(found) * np.maximum(joins, 1 - joins), 1 - chance)
    settled[found["classes"][:, POINT : COMMA + 1].sum(axis=1) > SEEN] **= (
        3  # The end of any stroke looks like a point.
    )
    return settled


def misfits(found: Array) -> Array:
    """Return how far from the best size each was seen: 0.7 is half of it, or twice."""
    misfit: Array = np.abs(np.log(found["size"] * found["scale"] / BEST_SIZE))
    return misfit


def are_same(some: Array, others: Array) -> Array:
    """Two characters may overlap, but they do not share their middle."""
    apart = np.abs(boxes.middles(some["box"]) - boxes.middles(others["box"]))
    reach = 0.15 * (boxes.extents(some["box"]) + boxes.extents(others["box"]))
    same: Array = (apart < np.maximum(reach, 0.12 * some["size"][:, None])).all(axis=1)
    return same


def without_doubles(found: Array) -> Array:
    """Of two sightings of one thing the better stays. At another scale, a part of a character is that character.

    But what holds several plain characters is none itself.
    """
    if len(found) < 2:
        return found
    one, other = boxes.touching(found["box"], found["box"])
    first, second, areas = found[one], found[other], boxes.extents(found["box"]).prod(axis=1)
    inside = boxes.shared_areas(first["box"], second["box"]) > 0.5 * np.minimum(areas[one], areas[other])
    inside &= np.abs(np.log(first["scale"] / second["scale"])) > 0.1
    held = np.bincount(one, inside & (second["chance"] > PLAIN) & (4 * second["size"] < first["size"]), len(found))
    merit = found["chance"] * (0.7 + 0.3 * class_chances(found)) * (1 - 0.1 * misfits(found) ** 2) * (held < 4)
    merit *= (
        1 + 0.04 * np.log(found["size"] / found["size"].min()) - 0.15 * found["classes"][:, DIGIT_COUNT:].sum(axis=1)
    )
    rank = np.argsort(np.argsort(merit))
    beats = (rank[one] > rank[other]) & (inside | are_same(first, second))
    kept = np.ones(len(found), bool)
    for _ in range(3):  # One that was beaten beats no other.
        kept = np.bincount(other[beats & kept[one]], minlength=len(found)) == 0
    return found[kept]


def averaged(first: Array, later: list[Array]) -> Array:
    """Return the first sightings, with the mean of their own opinion and that of each later look."""
    opinions = np.tile(first, (1 + len(later), 1))
    for opinion, again in zip(opinions[1:], later, strict=True):
        one, other = boxes.touching(first["box"], again["box"])
        same = np.flatnonzero(are_same(first[one], again[other]))
        same = same[np.argsort(again["chance"][other[same]])]  # The surest is written last.
        opinion["chance"] = 0
        opinion[one[same]] = again[other[same]]
    mean, say = first.copy(), opinions["chance"] / opinions["chance"].sum(axis=0)
    mean["chance"] = opinions["chance"].mean(axis=0)
    for field in ("box", "joins", "classes"):
        mean[field] = (opinions[field] * say[..., None]).sum(axis=0)
    return mean
