"""Rows and columns, on pages that are askew, turned, printed on, or written in several sizes."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from digitlab.model.errors import InputError

from .writing import cells, drawing, paint, photographed, read, typeset, write

TABLE = {
    (row, column): text
    for row, line in enumerate(["72 4 -3.5", "15 _ 260", "_ 38 7", "94 57 _", "23 605 41"])
    for column, text in enumerate(line.split())
    if text != "_"
}


def sheet(*, grid=False):
    picture = Image.new("RGB", (700, 560), "white")
    for (row, column), text in TABLE.items():
        paint(picture, write(text, height=40, at=(100 + 180 * column, 100 + 80 * row)), (20, 20, 90), 3)
    for row, column in np.ndindex(5 * grid, 3):
        left, top = 75 + 180 * column, 80 + 80 * row
        ImageDraw.Draw(picture).rectangle((left, top, left + 181, top + 81), outline="black", width=2)
    return picture


@pytest.mark.parametrize("grid", [False, True])
@pytest.mark.parametrize("angle", [0, 7, -10])
def test_a_table_keeps_its_empty_cells_also_askew(grid, angle):
    reading = read(photographed(sheet(grid=grid).rotate(angle, Image.Resampling.BICUBIC, fillcolor="white")))
    assert cells(reading) == TABLE
    assert reading.text.split("\n")[1:3] == ["15 260", "38 7"]
    assert reading.rotation == 0


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_turned_page_is_read_and_its_boxes_stay_where_the_ink_is(rotation):
    picture = sheet().rotate(rotation, expand=True)
    reading = read(photographed(picture))
    assert (cells(reading), reading.rotation) == (TABLE, rotation)
    for digit in reading.digits:
        left, top, width, height = digit.box
        ImageDraw.Draw(picture).rectangle((left - 3, top - 3, left + width + 3, top + height + 3), fill="white")
    assert np.count_nonzero(np.asarray(picture.convert("L")) < 128) < 120  # The minus and the point.


def test_a_lone_digit_is_turned_only_on_request():
    upside_down = drawing("6").rotate(180)
    assert (read(upside_down).text, read(upside_down).rotation) == ("9", 0)
    assert (read(upside_down, rotation=180).text, read(upside_down, rotation=180).rotation) == ("6", 180)
    with pytest.raises(InputError, match="rotation"):
        read(upside_down, rotation=45)


@pytest.mark.parametrize("text", ["808", "1001", "689"])
def test_a_number_that_reads_both_ways_up_is_not_turned(text):
    reading = read(drawing(text, size=(420, 200)))
    assert (reading.text, reading.rotation) == (text, 0)


def test_a_column_of_small_numbers_on_a_large_page():
    numbers = [str(number) for number in range(203, 900, 37)]
    picture = drawing("\n".join(numbers), size=(1200, 1700), height=32, width=3, at=(120, 150), leading=190)
    assert cells(read(photographed(picture))) == {(row, 0): text for row, text in enumerate(numbers)}


def test_writing_of_different_sizes():
    picture = drawing("25", size=(800, 600), height=220, width=9)
    assert read(photographed(paint(picture, write("4730", height=34, at=(420, 470)), width=3))).text == "25\n4730"


def test_headings_and_names_keep_their_cells():
    picture = sheet(grid=True)
    for column, heading in enumerate(["Reading", "Maths", "Home work"]):
        typeset(picture, heading, (90 + 180 * column, 40), 28)
    expected = {(0, column): "?" for column in range(3)} | {(r + 1, c): text for (r, c), text in TABLE.items()}
    assert cells(read(photographed(picture))) == expected


def test_a_full_printed_form_stays_within_the_limit():
    picture = Image.new("RGB", (1240, 1754), "white")
    for top in range(60, 1560, 34):
        typeset(
            picture, "Please state the amount that was paid, and hand the form back at the front desk", (60, top), 26
        )
    reading = read(paint(picture, write("4750", height=50, at=(200, 1620)), width=4))
    assert [number.text for number in reading.numbers if number.text != "?"] == ["4750"]
