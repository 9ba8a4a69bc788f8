"""Signs, spaces, words, and how sure a whole number is. Each case goes in as strokes and as a photo."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from digitlab.model import train
from digitlab.model.core.dataset import Dataset, Split, convert_to_uint8
from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.reading import reader

from .writing import cells, drawing, photographed, read, typeset, write


def as_photo(text, **placing):
    return photographed(drawing(text, size=(700, 160), height=60, width=4, **placing))


@pytest.fixture(params=[write, as_photo], ids=["strokes", "photo"])
def written(request):
    return request.param


@pytest.mark.parametrize("text", ["-3.75", "3,75", "+42", "25/03/2024", "17:45", "12 7 305", "8-3", "0.5 -2"])
def test_signs_and_spaces_are_read_as_written(written, text):
    reading = read(written(text))
    assert reading.text == text
    assert [number.text for number in reading.numbers] == text.split()
    assert "".join(map(str, reading.digits)) == "".join(filter(str.isdigit, text))


def test_a_raised_point(written):
    assert read(written("20·5")).text == "20.5"


def test_an_equals_sign_parts_two_numbers(written):
    assert read(written("3+4=7")).text == "3+4 7"


def test_a_number_knows_its_digits_and_its_box():
    first, second = read(write("-3.7 25")).numbers
    assert (first.digits, second.digits) == ([0, 1], [2, 3])
    assert (first.page, first.row, first.column, second.row, second.column) == (0, 0, 0, 0, 1)
    assert first.box == pytest.approx([0, 0, 272, 100], abs=12)


def test_a_length_counts_digits_and_leaves_the_signs(written):
    assert read(written("-3.75"), length=3).text == "-3.75"


def test_one_number_close_above_another():
    assert read(write("20\n27", pitch=70, leading=104)).text == "20\n27"


def test_a_tall_one_before_small_zeros():
    assert read([*write("1", height=150), *write("000", height=70, at=(75, 80))]).text == "1000"


def test_a_number_is_no_surer_than_its_least_sure_digit(written):
    reading = read(written("-3.75"))
    assert 0.9 < reading.numbers[0].confidence <= min(digit.confidence for digit in reading.digits)


def test_a_number_that_is_struck_out_is_none():
    lines = [[[-15, 45], [250, 55]], [[-10, 62], [245, 40]]]
    assert read([*write("352 48"), *lines]).text == "? 48"


def test_printed_digits_are_read_and_words_are_not():
    picture = typeset(Image.new("RGB", (640, 90), "white"), "Total sold    1048.50", (20, 15), 48)
    assert read(photographed(picture)).text == "? 1048.50"


def test_a_written_word_is_one_mark(written):
    assert read(written("WEAK 25", pitch=112)).text == "? 25"


def test_digits_in_joined_boxes_are_one_number():
    picture = drawing("40275", size=(480, 160), height=60, pitch=125, at=(50, 50), width=4)
    for left in range(30, 400, 75):
        ImageDraw.Draw(picture).rectangle((left, 32, left + 75, 128), outline="black", width=2)
    assert cells(read(photographed(picture))) == {(0, 0): "40275"}


def test_what_a_user_taught_wins_over_the_finder():
    seven = write("7")
    images = convert_to_uint8(reader.find(seven).marks[0].image)[None]
    own = Split(images, np.array([1], np.uint8))
    taught = train(start_from="best", dataset=Dataset(own, own[:0]))
    assert [reader.read(model, seven).text for model in (load_pretrained_model("best"), taught)] == ["7", "1"]


def test_a_learners_model_alone_says_which_digit_it_is():
    model = load_pretrained_model("nielsen")
    model = replace(model, network=model.network.copy())
    model.network.weighted_layers[-1].weights[:], model.network.weighted_layers[-1].biases[:, 0] = (
        0,
        9 * (np.arange(10) == 5) - 4,
    )
    assert reader.read(model, write("-3.7 2")).text == "-5.5 5"
