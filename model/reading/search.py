"""Where the finder looks: over the whole picture from far to near, then closely, then again at what is unsure."""

from math import sqrt

import numpy as np
from PIL import Image
from scipy import ndimage

from digitlab.model.arrays import Array
from digitlab.model.core.classes import DIGIT_COUNT
from digitlab.model.reading import boxes
from digitlab.model.reading.finder import Look, look_at
from digitlab.model.reading.outputs import BEST_SIZE
from digitlab.model.reading.picture import Picture
from digitlab.model.reading.sightings import FAINT, NOTHING, PLAIN, SEEN, averaged, certainty, misfits, without_doubles

FIRST_HEIGHT, ZOOM = 44, 2.5  # The picture's height in the first look, and how much larger each further one is.
MOST_ZOOM, MOST_SURVEY_ZOOM = 4, 1.6  # Enlarging a picture further shows only its grain.
# Pixels of a look. In a glance small writing shows at least as ink, so only what seems blank is searched further.
GLANCE, SEARCH, MOST_PIXELS = 100_000, 1_200_000, 4_000_000
SQUARE = 16  # Pixels of a look. Regions are made of such squares.
SECOND_LOOKS = 0.8, 1.25  # Their scales, by that of the close look.
DOUBT, MOST_DOUBTED = 0.93, 12
FEWEST_TO_TURN = 3
ROOM_FOR_LINES = 150  # Pixels of the picture.


def search(picture: Picture, rotation: int | None) -> tuple[Picture, Array]:
    """Return the picture upright and with dark ink, and all that was seen in it. None leaves the rotation open."""
    picture = picture.turned(rotation or 0)
    if picture.strokes:
        return picture, _look_closely(picture.grey, _survey(picture.grey))
    lightness = _lightness_of_detail(picture.grey)
    picture = picture.negative() if lightness > 0 else picture
    found = _survey(picture.grey)
    if _worth(found) < (PLAIN if abs(lightness) < 0.4 else 0.1):
        other = picture.negative()
        if _worth(in_other := _survey(other.grey)) > _worth(found):
            picture, found = other, in_other
    picture, found = _upright(picture, found) if rotation is None else (picture, found)
    return picture, _look_closely(picture.grey, found)


def _lightness_of_detail(grey: Image.Image) -> float:
    """From −1, where all that stands out is dark, to 1, where it is light as chalk is."""
    levels = np.asarray(grey.reduce(int(sqrt(grey.width * grey.height / 20_000)) + 1), np.float32)
    detail = levels - ndimage.uniform_filter(levels, max(9, min(*levels.shape, 30)))
    cubes = detail * detail * detail
    return float(cubes.sum() / (np.abs(cubes).sum() + 1))


def _worth(found: Array, weights: Array | float = 1.0) -> float:
    """About how many characters were plainly seen."""
    return float(np.sum(found["chance"] ** 3 * weights))


def _upright(picture: Picture, found: Array) -> tuple[Picture, Array]:
    """Try the turns that the characters vote for. One has to be clearly better, since 808 reads both ways up."""
    votes = found["turns"][found["chance"] > PLAIN]
    best, to_beat = (picture, found), 1.25 * _worth(found, found["turns"][:, 0])
    for turns in range(1, 4):
        if len(votes) >= FEWEST_TO_TURN and votes[:, turns].mean() > 0.2:
            other = _survey((turned := picture.turned(360 - 90 * turns)).grey)
            if (worth := _worth(other, other["turns"][:, 0])) > to_beat:
                best, to_beat = (turned, other), worth
    return best


def _survey(grey: Image.Image) -> Array:
    """Zoom in for as long as there is anything left to explain."""
    whole, area = np.array([[0, 0, *grey.size]], float), grey.width * grey.height
    scale = min(FIRST_HEIGHT / grey.height, MOST_ZOOM, sqrt(GLANCE / area))
    found, places = NOTHING, whole
    while len(places):
        looks, sightings = _visit(grey, places, scale)
        found = without_doubles(np.concatenate([found, sightings]))
        # From afar, a column of numbers is a 1, a line of them a dash and a paragraph a blot.
        has_shape = np.isin(found["classes"].argmax(axis=1), (0, *range(2, DIGIT_COUNT)))
        plain = found[(found["chance"] > PLAIN) & (has_shape | (found["size"] < ROOM_FOR_LINES))]
        explained = boxes.grown(plain["box"], 0.25 * plain["size"])
        scale, before = min(ZOOM * scale, MOST_SURVEY_ZOOM, sqrt(MOST_PIXELS / area)), scale
        if scale < 1.3 * before:
            break
        if places is not whole or area * scale**2 > (GLANCE if (found["chance"] > PLAIN).any() else SEARCH):
            places = np.concatenate([whole[:0], *(_unexplained(look, look.ink > SEEN, explained) for look in looks)])
            # What is too small to read is looked at again with the rest, which may save it a close look of its own.
            small = (found["size"] * before < BEST_SIZE / 1.4) & (found["scale"] > 0.9 * before)
            if len(places) and len(seen := found[small & (found["chance"] > SEEN)]):
                scale = min(scale, BEST_SIZE / np.median(seen["size"]))
                places, found = np.concatenate([places, boxes.grown(seen["box"], seen["size"])]), found[~small]
        elif len(plain) and not len(_unexplained(looks[0], looks[0].seen[::2, ::2] > 0.2, explained)):
            break
    return found


def _unexplained(look: Look, inked: Array, explained: Array) -> Array:
    """Return a box around each patch of ink, given in dots of two pixels, that lies outside the explained boxes."""
    origin, scale = np.tile(look.origin, 2), np.tile(look.scale, 2) / 2
    for left, top, right, bottom in np.rint((explained - origin) * scale).clip(0).astype(int).tolist():
        inked[top : bottom + 1, left : right + 1] = False
    places: Array = boxes.of_pieces(inked, least=2) / scale + origin
    return places


def _visit(grey: Image.Image, places: Array, scale: float) -> tuple[list[Look], Array]:
    """Look at places that are near one another together, with room around them. Return what is at those places."""
    square = SQUARE / scale
    wanted = np.zeros(np.ceil(np.divide(grey.size, square)).astype(int)[::-1], bool)
    for left, top, right, bottom in (boxes.grown(places, 1.5 * square) / square).clip(0).astype(int).tolist():
        wanted[top : bottom + 1, left : right + 1] = True
    (regions, _), looks, found = ndimage.label(wanted), [], [NOTHING]
    for number, (rows, columns) in enumerate(filter(None, ndimage.find_objects(regions)), 1):
        look, sightings = look_at(grey, np.array([columns.start, rows.start, columns.stop, rows.stop]) * square, scale)
        looks.append(look)
        x, y = (boxes.middles(sightings["box"]).clip(0, np.subtract(grey.size, 1)) / square).astype(int).T
        found.append(sightings[regions[y, x] == number])
    sightings = np.concatenate(found)
    return looks, sightings[np.unique(boxes.touching(sightings["box"], boxes.grown(places, square / 2))[0])]


def _look_closely(grey: Image.Image, found: Array) -> Array:
    """Each size of writing, the most plentiful first, gets a look at the scale that suits it, unless it has had one."""
    closer, pixels = [NOTHING], 0
    while pixels < MOST_PIXELS:
        if (say := _says(found)).max(initial=0) < (FAINT if len(closer) == 1 else PLAIN) ** 3:
            break  # Any size after the first has to be plainly there.
        sizes = np.log(found["size"])
        votes, edges = np.histogram(sizes, np.arange(sizes.min() - 0.2, sizes.max() + 0.4, 0.2), weights=say)
        alike = np.abs(sizes - edges[np.convolve(votes, (0.6, 1, 0.6))[1:].argmax()] - 0.1) < 0.42
        some, say, found = found[alike], say[alike], found[~alike]
        size = np.exp(np.average(sizes[alike], weights=say))
        places = boxes.grown(some["box"][some["chance"] >= min(FAINT, some["chance"].max())], 0.8 * size)
        scale = min(BEST_SIZE / size, MOST_ZOOM, sqrt(MOST_PIXELS / boxes.extents(boxes.around(places)).prod()))
        off = np.average(np.abs(np.log(some["scale"] / scale)), weights=say)
        if (np.ptp(np.log(some["scale"])) > 0.1 and off > 0.05) or np.average(misfits(some), weights=say) > 0.3:
            looks, some = _visit(grey, places, scale)
            pixels += sum(look.seen.size for look in looks)
        some = _look_again(grey, without_doubles(some), scale)
        closer.append(some if len(closer) == 1 or _says(some).max(initial=0) > PLAIN**3 else NOTHING)
    return without_doubles(np.concatenate(closer))


def _says(found: Array) -> Array:
    """Return how much each counts for the size of the writing. From close up, ruling is full of dashes and dots."""
    says: Array = (found["chance"] * (1 - 0.5 * found["classes"][:, DIGIT_COUNT:-1].sum(axis=1))) ** 3
    return says


def _look_again(grey: Image.Image, found: Array, scale: float) -> Array:
    """Where there is doubt, take the mean opinion of several looks."""
    settled = np.where(found["chance"] > FAINT, certainty(found), 1)
    doubted = np.argsort(settled)[: min(MOST_DOUBTED, np.sum(settled < DOUBT))]
    if not len(doubted):
        return found
    again = [_visit(grey, found["box"][doubted], scale * change)[1] for change in SECOND_LOOKS]
    found[doubted] = averaged(found[doubted], again)
    return without_doubles(found)
