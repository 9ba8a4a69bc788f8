import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digitlab.model.core.pretrained import PRETRAINED_MODELS
from digitlab.model.errors import InputError, LimitError

from .writing import GLYPHS, arc, read, write

HANDS = {
    "1 with a long upstroke": ("1", [[[0, 62], [44, 0], [42, 100]]]),
    "1 with a foot": ("1", [[[10, 22], [32, 0], [32, 100]], [[4, 100], [60, 100]]]),
    "crossed 7": ("7", [*GLYPHS["7"], [[18, 52], [62, 50]]]),
    "closed 4": ("4", [[[46, 100], [46, 0], [0, 66], [66, 66]]]),
    "9 with a curled tail": ("9", [arc(30, 24, 26, 24, 0, -360) + arc(28, 70, 28, 30, -10, 160)]),
    "looped 2": ("2", [arc(26, 40, 26, 40, 220, 400) + arc(16, 86, 15, 13, 30, 290) + [[66, 100]]]),
    "slashed 0": ("0", [*GLYPHS["0"], [[54, 8], [6, 92]]]),
    "5 with a loose bar": ("5", [GLYPHS["5"][0], [[22, -3], [68, -6]]]),
    "8 of two loose rings": ("8", [arc(30, 21, 23, 21, 0, 360), arc(30, 74, 29, 26, 0, 360)]),
    "0 of two loose halves": ("0", [arc(27, 50, 28, 50, 90, 270), arc(33, 50, 28, 50, -90, 90)]),
    "4 whose strokes do not meet": ("4", [[[18, 0], [2, 58], [40, 58]], [[48, 10], [46, 100]]]),
    "slanted 3": ("3", [[[x - 0.45 * y, y] for x, y in GLYPHS["3"][0]]]),
}


@pytest.mark.parametrize("hand", HANDS)
def test_reads_hands_from_anywhere(hand):
    text, strokes = HANDS[hand]
    assert read(strokes).text == text


@pytest.mark.parametrize("text", ["0123456789", "111", "40\n817\n5", "7\n7"])
def test_reads_numbers_in_reading_order(text):
    assert read(write(text)[::-1]).text == text


def test_follows_a_sloping_line():
    strokes = [[[x, y - 0.2 * x] for x, y in stroke] for stroke in write("2580369\n4702583")]
    assert read(strokes).text == "2580369\n4702583"


def test_splits_overlapping_digits():
    assert read(write("2058", pitch=54)).text == "2058"


def test_reads_a_page_of_200_digits():
    text = "\n".join(["01234567899876543210"] * 10)
    assert read(write(text, pitch=75)).text == text


@pytest.mark.parametrize("model", PRETRAINED_MODELS)
def test_every_model_reads_numbers_and_declines_letters(model):
    reading = read(write("30K2"), model=model)
    assert reading.text == "30?2"
    assert reading.digits[2].confidence < 0.3
    assert [sum(digit.probabilities) for digit in reading.digits] == pytest.approx([1] * 4)


@pytest.mark.parametrize("letter", "AEKWX")
def test_a_letter_is_no_digit(letter):
    assert read(write(letter)).text == "?"


@pytest.mark.parametrize(("height", "at"), [(0.001, (0, 0)), (1e6, (-5e7, 3e8))])
def test_place_and_size_change_only_the_box(height, at):
    usual, moved = read(write("6")).digits[0], read(write("6", height=height, at=at)).digits[0]
    assert moved.probabilities == pytest.approx(usual.probabilities, abs=1e-3)
    assert (np.array(moved.box) - (*at, 0, 0)) * 100 / height == pytest.approx([2, 0, 56, 100], abs=4)


@pytest.mark.parametrize("tap", [[150, 40], [1e9, -1e9]])
def test_a_stray_tap_is_ignored(tap):
    assert read([*write("3"), [tap]]).text == "3"


@pytest.mark.parametrize("strokes", [[], [[]]])
def test_no_ink_gives_no_answer(strokes):
    assert read(strokes).text == read(strokes, length=3).text == ""


@pytest.mark.parametrize(
    ("strokes", "error"),
    [
        ([[[0, 0]] * 100_001], LimitError),
        (write("\n".join(["1" * 50] * 21)), LimitError),
        ([[[0, float("nan")]]], InputError),
        ([[[0, 1, 2]]], InputError),
        ([[[0, 1], [2]]], InputError),
    ],
)
def test_refuses(strokes, error):
    with pytest.raises(error):
        read(strokes)


coordinates = st.floats(-1e6, 1e6) | st.integers(0, 100)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.tuples(coordinates, coordinates), min_size=1, max_size=6), min_size=1, max_size=5),
    st.integers(1, 7),
)
def test_any_ink_gets_an_answer_and_a_length_is_kept(strokes, length):
    assert read(strokes).text
    text = read(strokes, length).text
    assert sum(map(str.isdigit, text)) == length
    assert "?" not in text
