"""Which of the finder's sightings count, and how sure that leaves a number."""

import numpy as np
import pytest

from digitlab.model.reading.choice import choose
from digitlab.model.reading.files.pages import decode_page, list_pages
from digitlab.model.reading.marks import find_words
from digitlab.model.reading.outputs import CLASSES
from digitlab.model.reading.results import SURE
from digitlab.model.reading.search import search
from digitlab.model.reading.sightings import SIGHTING
from digitlab.model.reading.strokes import draw

from .writing import drawing, saved, write


@pytest.mark.parametrize("sign", ".-")
def test_the_end_of_a_stroke_is_no_sign(sign):
    picture, found = draw([[(0, 0), (0, 100)], [(60, 100)]]), np.zeros(2, SIGHTING)
    for one, stroke in zip(found, (1, 2), strict=True):
        y, x = np.argwhere(np.asarray(picture.strokes) == stroke)[-1]
        one["box"], one["size"], one["chance"] = (x - 3, y - 4, x + 3, y + 1), 64, 0.9
        one["classes"][CLASSES.index(sign)] = 1
    kept = choose(picture, found.copy(), None)
    assert kept["box"][kept["kind"] == sign].tolist() == found["box"][1:].tolist()


def test_a_dot_that_the_finder_passed_over_is_an_unsure_point():
    picture, found = search(draw(write("3.7")), None)
    digits = found[found["classes"].argmax(axis=1) < 10]
    (word,) = find_words(picture, choose(picture, digits, None), None)
    assert (len(word.parts), word.parts[1]) == (3, ".")
    assert word.certainty < SURE


@pytest.mark.parametrize(
    ("chance", "parts", "is_sure"), [(0.99, 3, True), (0.6, 3, False), (0.4, 2, False), (0.03, 2, True)]
)
def test_a_character_that_was_nearly_seen_counts_against_its_number(chance, parts, is_sure):
    picture, found = search(decode_page(list_pages(saved(drawing("3.7")))[0]), None)
    is_point = found["classes"].argmax(axis=1) == CLASSES.index(".")
    found["chance"][is_point & (found["chance"] > 0.5)] = chance
    (word,) = find_words(picture, choose(picture, found, None), None)
    assert (len(word.parts), word.certainty >= SURE) == (parts, is_sure)
