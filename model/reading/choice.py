"""Which of the sightings are characters, and of what kind."""

import numpy as np
from scipy import ndimage

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.reading import boxes
from digitlab.model.reading.outputs import CLASSES, EQUALS, OTHER, SIGNS
from digitlab.model.reading.picture import Picture
from digitlab.model.reading.sightings import COMMA, DIGIT, PLAIN, POINT, POINTS, SEEN, SIGHTING, are

LIFTED = (*POINTS, "-")  # The pen is lifted for these.
SHOW_THROUGH = 0.18  # Of the contrast of the darkest digit.


def choose(picture: Picture, found: Array, length: int | None) -> Array:
    """Return the sightings with their `kind`. Those with a chance above SEEN are the characters."""
    shares = found["classes"][:, DIGIT_COUNT - 1 :].copy()
    shares[:, 0] = found["classes"][:, :DIGIT_COUNT].sum(axis=1)
    shares[:, [POINT - DIGIT_COUNT + 1, COMMA - DIGIT_COUNT + 1]] += (
        0.999 * found["classes"][:, [COMMA, POINT]]
    )  # Much alike.
    found["kind"] = np.array([DIGIT, *CLASSES[DIGIT_COUNT:]])[shares.argmax(axis=1)]
    if picture.strokes:
        found = found[~are(found, LIFTED) | _hold_a_stroke(np.asarray(picture.strokes), found)]
        found = np.concatenate([found, _overlooked(np.asarray(picture.strokes) > 0, found[found["chance"] > SEEN])])
    else:
        found = _without_show_through(np.asarray(picture.grey), found)
    return _fit_length(found, length, is_drawing=bool(picture.strokes)) if length and len(found) else found


def _hold_a_stroke(numbered: Array, found: Array) -> Array:
    """A point or a minus that is only a part of a longer stroke is none."""
    if not are(found, LIFTED).any():
        return np.ones(len(found), bool)
    places = filter(None, ndimage.find_objects(numbered))
    strokes = np.array([(columns.start, rows.start, columns.stop, rows.stop) for rows, columns in places], float)
    around = boxes.grown(found["box"], 0.4 * found["size"])
    one, other = boxes.touching(around, strokes)
    is_within = boxes.shared_areas(around[one], strokes[other]) > 0.9 * boxes.extents(strokes[other]).prod(axis=1)
    held: Array = np.bincount(one, is_within, len(found)) > 0
    return held


def _overlooked(inked: Array, seen: Array) -> Array:
    """Strokes are always writing. What the finder passed over may be a digit if tall, and a point if small."""
    pieces = boxes.of_pieces(inked)
    one, other = boxes.touching(pieces, seen["box"])
    covered = np.bincount(one, boxes.shared_areas(pieces[one], seen["box"][other]), len(pieces))
    width, height = boxes.extents(pieces).T
    size, is_bare = np.median(seen["size"] if len(seen) else [*height, 0]), covered < 0.05 * width * height
    digits = _added(pieces[is_bare & (height > 0.4 * size) & (width < 2 * height)], DIGIT, 1)
    digits["classes"][:, :DIGIT_COUNT] = 0.06
    if not len(digits) and len(pieces) and not are(seen, (DIGIT, OTHER)).any():
        return _added(boxes.around(pieces)[None], OTHER, 1)  # Any ink at all gets an answer.
    points = _added(pieces[is_bare & (np.maximum(width, height) <= 0.4 * size)], ".", 0.7)
    points["size"], points["classes"][:, POINT] = size, 1
    return np.concatenate([digits, points])


def _added(places: Array, kind: str, chance: float) -> Array:
    added = np.zeros(len(places), SIGHTING)
    added["box"], added["size"], added["kind"], added["look"] = places, boxes.extents(places)[:, 1], kind, None
    added["chance"], added["joins"] = chance, 0.7
    return added


def _without_show_through(grey: Array, found: Array) -> Array:
    """The finder judges contrast locally, so it cannot know that far darker digits stand elsewhere in the picture."""
    parts = (grey[top:bottom, left:right] for left, top, right, bottom in np.rint(found["box"].clip(0)).astype(int))
    contrasts = np.array([np.ptp(part) if part.size else 0 for part in parts])
    darkest = contrasts[(found["chance"] > PLAIN) & (found["kind"] == DIGIT)].max(initial=0)
    return found.compress((contrasts >= SHOW_THROUGH * darkest) | are(found, SIGNS))


def _fit_length(found: Array, length: int, *, is_drawing: bool) -> Array:
    """Take the likeliest digits. If there are too few, slice the widest. Signs stay."""
    is_sign, seen = are(found, (*SIGNS, EQUALS)), found["chance"] > SEEN
    likeliest = np.argsort(-found["chance"] * (found["classes"][:, :DIGIT_COUNT].sum(axis=1) + 0.05 * ~is_sign))[
        :length
    ]
    digits, parts = found[likeliest], found["box"][seen & ~is_sign]
    parts = parts if is_drawing else parts[boxes.shared_areas(parts, digits["box"][:1]) > 0]
    if length == 1 and len(parts) > 1:  # It is one digit, however broken it looks.
        digits["box"], digits["classes"], digits["look"] = boxes.around(parts), 1 / len(CLASSES), None
    slices = np.ones(len(digits), int)
    for _ in range(length - len(digits)):
        slices[(boxes.extents(digits["box"])[:, 0] / slices).argmax()] += 1
    digits, counts = digits.repeat(slices), slices.repeat(slices)
    width = boxes.extents(digits["box"])[:, 0] / counts
    digits["box"][:, 0] += width * np.concatenate([np.arange(count) for count in slices])
    digits["box"][:, 2], digits["chance"], digits["kind"] = digits["box"][:, 0] + width, 1, DIGIT
    digits["classes"][counts > 1], digits["joins"][counts > 1] = 1 / len(CLASSES), 1
    return np.concatenate([digits, found[np.setdiff1d(np.flatnonzero(is_sign & seen), likeliest)]])
