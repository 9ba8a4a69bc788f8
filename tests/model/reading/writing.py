"""Handwriting for the tests, from lines and arcs. It shares nothing with the skeletons that the networks learn from."""

from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from digitlab.model.core.pretrained import load_pretrained_model
from digitlab.model.reading import reader


def arc(x, y, across, down, start, stop):
    angles = np.radians(np.linspace(start, stop, 24))
    return np.column_stack([x + across * np.cos(angles), y + down * np.sin(angles)]).tolist()


# Each is about 60 wide and 100 high.
GLYPHS = {
    "0": [arc(30, 50, 30, 50, -90, -450)],
    "1": [[[32, 0], [28, 100]]],
    "2": [[*arc(30, 26, 27, 26, 190, 390), [2, 100], [62, 100]]],
    "3": [arc(28, 24, 26, 24, 200, 450) + arc(28, 74, 31, 26, 270, 520)],
    "4": [[[14, 0], [2, 60], [62, 60]], [[46, 15], [44, 100]]],
    "5": [[[12, 0], *arc(26, 68, 33, 32, 235, 500)], [[12, 0], [58, 0]]],
    "6": [arc(52, 68, 50, 68, 265, 180) + arc(30, 74, 28, 26, 180, -170)],
    "7": [[[0, 0], [60, 0], [22, 100]]],
    "8": [arc(30, 23, 23, 23, 90, 450) + arc(30, 73, 29, 27, 270, -90)],
    "9": [[*arc(30, 26, 27, 26, -10, -370), [50, 100]]],
    ".": [arc(9, 97, 2, 2, 0, 360)],
    "·": [arc(11, 52, 2, 2, 0, 360)],
    ",": [[[14, 90], [12, 105], [2, 122]]],
    ":": [[[10, 30], [11, 32]], [[9, 78], [10, 80]]],
    "-": [[[0, 54], [52, 52]]],
    "+": [[[0, 52], [58, 50]], [[30, 22], [29, 82]]],
    "/": [[[58, -14], [0, 122]]],
    "=": [[[0, 38], [56, 37]], [[0, 66], [56, 65]]],
    " ": [],
    "A": [[[0, 100], [38, 0], [76, 100]], [[14, 62], [62, 62]]],
    "E": [[[60, 0], [0, 0], [0, 100], [60, 100]], [[0, 50], [48, 50]]],
    "K": [[[0, 0], [0, 100]], [[60, 0], [0, 54], [62, 100]]],
    "W": [[[0, 0], [25, 100], [52, 25], [80, 100], [104, 0]]],
    "X": [[[0, 0], [66, 100]], [[66, 0], [0, 100]]],
}


def write(text, pitch=85, height=100, at=(0, 0), leading=150):
    """A point, comma or colon takes half the room of a digit, and a space half as much again."""
    strokes = []
    for row, line in enumerate(text.split("\n")):
        x = 0
        for character in line:
            corner = np.array([x, row * leading])
            strokes += [((np.array(stroke) + corner) * height / 100 + at).tolist() for stroke in GLYPHS[character]]
            x += pitch * (0.5 if character in ".·,:" else 1.5 if character == " " else 1)
    return strokes


def typeset(picture, text, at, size):
    ImageDraw.Draw(picture).text(at, text, "black", ImageFont.load_default(size))
    return picture


def cells(reading):
    return {(number.row, number.column): number.text for number in reading.numbers}


def paint(picture, strokes, colour="black", width=6):
    pen = ImageDraw.Draw(picture)
    for stroke in strokes:
        pen.line([tuple(point) for point in stroke], fill=colour, width=width, joint="curve")
    return picture


def drawing(text, size=(300, 200), ground="white", colour="black", width=6, mode="RGB", **placing):
    return paint(Image.new(mode, size, ground), write(text, **{"at": (40, 50)} | placing), colour, width)


MARKS = [["12", "3.5", "47"], ["80", "", "26"], ["59", "-6", "30"]]


def mark_sheet(rows=MARKS, heading="Marks"):
    """A ruled table under a row of printed headings. Its cells are 240 by 110, from 40, 40 on."""
    sheet = Image.new("RGB", (240 * len(rows[0]) + 80, 110 * (len(rows) + 1) + 80), "ivory")
    for row, texts in enumerate([[None] * len(rows[0]), *rows]):
        for column, text in enumerate(texts):
            x, y = 40 + 240 * column, 40 + 110 * row
            ImageDraw.Draw(sheet).rectangle((x, y, x + 240, y + 110), outline="grey", width=2)
            if text is None:
                typeset(sheet, heading, (x + 30, y + 25), 48)
            else:
                paint(sheet, write(text, height=54, at=(x + 40, y + 28)), "navy", 4)
    return sheet


def photographed(picture, shadow=0.3):
    """Blur, light from one side, and add the sensor's noise."""
    pixels = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.8)), float)
    pixels = pixels * np.linspace(0.95, 0.95 - shadow, picture.width)[:, None]
    return Image.fromarray((pixels + np.random.default_rng(0).normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8))


def saved(picture, format="PNG", **options):
    file = BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def document(pages, format="PDF", **options):
    return saved(pages[0], format, save_all=True, append_images=pages[1:], **options)


def read(source, length=None, model="best", rotation=None):
    if isinstance(source, Image.Image):
        source = saved(source)
    return reader.read(load_pretrained_model(model), source, length, rotation)
