"""From a line of characters to its words: numbers, and what is none."""

from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from digitlab.model.arrays import Array
from digitlab.model.reading import boxes
from digitlab.model.reading.outputs import CLASSES, EQUALS, OTHER, SIGNS
from digitlab.model.reading.sightings import DIGIT, PLAIN, POINTS, SEEN, SIGHTING, are, class_chances

FINDERS_REACH = 2  # In heights of the writing. Across a wider gap, it cannot know whether a number goes on.


@dataclass
class Run:
    """The sightings of a word, and the chance that its signs, and the spaces in it and around it, are right."""

    seen: Array
    certainty: float


def split_into_words(line: Array, *, is_drawing: bool, length_is_given: bool) -> list[Run]:
    """In a picture, a sign by itself is dirt or ruling, unless it stands between two words as in 3 + 4."""
    joinings = np.array([0, *(_joining(*pair) for pair in pairwise(line)), 0], float)
    for at, kinds in enumerate(pairwise(line["kind"]) if is_drawing else (), 1):
        if set(kinds) == {"/", DIGIT} or (at == 1 and kinds in (("-", DIGIT), ("+", DIGIT))):
            joinings[at] = max(joinings[at], PLAIN)  # A drawing has no dirt, so the sign is meant for this number.
        elif kinds[0] in POINTS and kinds[1] == DIGIT and joinings[at - 1] > SEEN:
            joinings[at] = max(joinings[at], 0.6 * (joinings[at] > 0))
    settled, words = np.maximum(joinings, 1 - joinings), []
    settled[-2] = 1 if line[-1]["kind"] in POINTS else settled[-2]
    for start, stop in pairwise(np.flatnonzero(joinings <= SEEN)):
        if len(word := _tidied(line[start:stop], length_is_given)) and word[0]["kind"] != EQUALS:
            signs = word[are(word, SIGNS)]
            words.append(Run(word, settled[start : stop + 1].prod() * np.prod(signs["chance"] * class_chances(signs))))
    marked = [at for at, word in enumerate(words) if not are(word.seen, SIGNS).all()]
    return [] if not marked else words if is_drawing else words[marked[0] : marked[-1] + 1]


def _joining(left: np.void, right: np.void) -> float:
    """Return the chance that no space lies between them, from what each says of the other."""
    gap, kinds = (right["box"][0] - left["box"][2]) / max(left["size"], right["size"]), (left["kind"], right["kind"])
    if gap > FINDERS_REACH or EQUALS in kinds:  # An equals sign only parts two numbers.
        return 0.0
    if gap < (1 if kinds == (OTHER, OTHER) else 0):  # Words run on into one mark.
        return 1.0
    onwards, back = float(left["joins"][1]), float(right["joins"][0])
    if (kinds[0] in POINTS) != (kinds[1] in POINTS):  # A point is always part of a number, so it knows nothing.
        return back if kinds[0] in POINTS else onwards
    yes, no = onwards * back, (1 - onwards) * (1 - back)
    return float(yes / (yes + no + 1e-30))


def _tidied(word: Array, length_is_given: bool) -> Array:
    """A point at the end, or before another, says nothing. A word that is mostly letters is one mark."""
    is_point = are(word, POINTS)
    word = word[~(is_point & np.append(is_point[1:], True))]
    for at, one in enumerate(word if len(word) > 1 and not length_is_given else ()):
        if one["kind"] == "/" and (at in (0, len(word) - 1) or word[at - 1]["kind"] in SIGNS):
            one["kind"] = DIGIT  # A slash with nothing to divide is probably a 1.
            one["classes"][1] += 0.8 * one["classes"][CLASSES.index("/")]
    is_letter = word["kind"] == OTHER
    if is_letter.sum() > max(2, np.sum(word["kind"] == DIGIT)):
        return np.array([_as_one(list(word))])
    runs = ((letters, list(run)) for letters, run in groupby(word, lambda one: one["kind"] == OTHER))
    return np.array([one for letters, run in runs for one in ([_as_one(run)] if letters else run)], SIGHTING)


def _as_one(letters: list[np.void]) -> Array:
    whole = np.array(letters[0]).copy()
    if len(letters) > 1:
        whole["box"], whole["kind"], whole["look"] = boxes.around(np.array(letters)["box"]), OTHER, None
        whole["classes"] = np.array(CLASSES) == OTHER
    return whole
