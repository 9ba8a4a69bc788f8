"""One generated photo for each way in which finding the writing can fail."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from .writing import drawing, paint, photographed, read, saved, write

SIZE = (480, 360)


def paper(colour="white"):
    return Image.new("RGB", SIZE, colour)


def ruled(squared, colour=(120, 140, 190)):
    lines = [[(0, at), (480, at + 6)] for at in range(12, 360, 44)]
    lines += [[(at, 0), (at - 5, 360)] for at in range(20, 480, 44)] * squared
    return paint(paper(), lines, colour, 2)


def written(ground, colour=(30, 30, 70), width=4):
    return paint(ground, write("4170", at=(80, 125)), colour, width)


def on_table():
    picture = paper((90, 60, 35))
    ImageDraw.Draw(picture).polygon([(40, 30), (450, 45), (440, 330), (25, 315)], fill="white")
    return picture


def speckled():
    spots = np.random.default_rng(1).uniform(0, SIZE, (25, 2))
    return paint(paper(), [[spot, spot + 2] for spot in spots], "black", 3)


GROUNDS = {
    "plain": paper,
    "ruled": lambda: ruled(False),
    "squared": lambda: ruled(True),
    "table": on_table,
    "specks": speckled,
}


@pytest.mark.parametrize("ground", GROUNDS)
def test_writing_on(ground):
    assert read(photographed(written(GROUNDS[ground]()))).text == "4170"


@pytest.mark.parametrize("ground", ["plain", "ruled", "squared", "table"])
def test_writing_on_a_scan_without_noise(ground):
    assert read(written(GROUNDS[ground]())).text == "4170"


@pytest.mark.parametrize("ground", GROUNDS)
def test_blank(ground):
    assert read(photographed(GROUNDS[ground]())).text == ""


def test_a_dusty_scan_is_blank():
    assert read(speckled()).text == ""


@pytest.mark.parametrize(
    ("colour", "width"), [((195, 195, 195), 2), ((230, 60, 50), 4), ((90, 200, 230), 4), ("black", 16)]
)
def test_pencil_coloured_ink_and_marker(colour, width):
    assert read(photographed(written(paper(), colour, width))).text == "4170"


def test_a_marker_from_close_up():
    assert read(photographed(drawing("3", size=(200, 280), height=200, at=(40, 40), width=38))).text == "3"


def test_a_hard_shadow():
    pixels = np.array(written(paper()))
    pixels[:, 210:] //= 2
    assert read(photographed(Image.fromarray(pixels))).text == "4170"


def test_an_amount_over_the_pattern_of_a_cheque():
    y, x = np.mgrid[:60, :220]
    waves = 185 + 20 * np.sin(y + 0.4 * x + 4 * np.sin(x / 30)) + 15 * np.sin(0.8 * y - 0.7 * x)
    ground = Image.fromarray(waves.astype(np.uint8)).convert("RGB")
    assert read(photographed(paint(ground, write("12000", 72, 42, (25, 9)), (50, 50, 50), 3))).text == "12000"


def test_writing_that_shows_through_from_the_back():
    back = paint(paper(), write("52", height=50, at=(200, 280)), (235, 235, 235), 4)
    assert read(photographed(written(back), shadow=0)).text == "4170"


def test_a_spiral_binding():
    picture = paint(paper(), write("6", height=170, at=(190, 120)), width=4)
    for x in range(10, 480, 22):
        ImageDraw.Draw(picture).ellipse((x, 8, x + 11, 36), fill=(30, 30, 30))
    assert read(photographed(picture)).text == "6"


def test_a_flower_is_no_digit():
    picture, rng = paper((40, 80, 40)), np.random.default_rng(0)
    for reach in (150, 110, 70, 30):
        for angle in rng.uniform(0, 7, 14):
            tips = [reach * share * np.exp(1j * (angle + turn)) for share, turn in ((0.7, -0.25), (1, 0), (0.7, 0.25))]
            petal = [(240 + tip.real, 180 + tip.imag) for tip in (0, *tips)]
            ImageDraw.Draw(picture).polygon(petal, (240, int(rng.integers(70, 190)), 60))
    assert not any(map(str.isdigit, read(photographed(picture)).text))


def test_chalk_on_a_board():
    assert read(photographed(written(paper((35, 70, 50)), (225, 225, 215), 6))).text == "4170"


@pytest.mark.parametrize("height", [300, 90])
def test_a_small_digit_in_twelve_megapixels(height):
    picture = drawing("5", size=(4000, 3000), at=(2700, 900), height=height, width=height // 14)
    reading = read(saved(photographed(picture.reduce(2)).resize(picture.size), "JPEG"))
    assert reading.text == "5"
    assert reading.digits[0].box == pytest.approx([2700, 900, 0.6 * height, height], abs=30)


def test_a_page_of_200_digits():
    text = "\n".join(["01234567899876543210"] * 10)
    assert read(photographed(drawing(text, size=(1200, 1000), height=60, width=4))).text == text


def test_a_learners_model_reads_photos_too():
    assert read(photographed(paint(ruled(True), write("302", at=(90, 120)))), model="nielsen").text == "302"
