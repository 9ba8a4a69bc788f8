"""Image files, and drawings made in other programs."""

import struct
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from digitlab.model.errors import InputError, LimitError
from digitlab.model.reading import reader

from .writing import drawing, read, saved

HEIC_DIRECTORY = Path(__file__).with_name("heic")  # The product cannot write this format, so these are committed.


@pytest.mark.parametrize(
    ("image_format", "mode"),
    [
        *(
            (image_format, "RGB")
            for image_format in ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "PPM", "JPEG2000")
        ),
        *((image_format, "RGB") for image_format in ("TGA", "QOI", "PCX", "SGI", "ICO", "PDF", "MPO")),
        ("PPM", "L"),
        ("PPM", "1"),
        *(("PNG", mode) for mode in ("1", "L", "P", "LA")),
        ("JPEG", "CMYK"),
        ("TIFF", "CMYK"),
        ("TIFF", "F"),
    ],
)
def test_each_format_and_mode_is_read(image_format, mode):
    assert read(saved(drawing("472").convert(mode), image_format)).text == "472"


def test_heic_is_read():
    assert read((HEIC_DIRECTORY / "472.heic").read_bytes()).text == "472"


@pytest.mark.parametrize("image_format", ["PNG", "TIFF"])
def test_16_bit_images_are_read(image_format):
    values = np.asarray(drawing("472", mode="L")).astype(np.uint16) * 200 + 9000
    assert read(saved(Image.fromarray(values), image_format)).text == "472"


@pytest.mark.parametrize(
    ("background", "color"),
    [
        ("black", "white"),
        ("white", "yellow"),
        ("navy", "red"),
        ((0, 0, 0, 0), "black"),
        ((0, 0, 0, 0), "white"),
        ((255, 255, 255, 0), "white"),
    ],
)
def test_any_polarity_color_and_transparency_is_read(background, color):
    assert read(drawing("58", ground=background, colour=color, mode="RGBA")).text == "58"


@pytest.mark.parametrize("width", [1, 3, 10, 18])
def test_stroke_width_barely_changes_the_network_input(width):
    expected, actual = (read(drawing("3", width=stroke_width)).digits[0] for stroke_width in (6, width))
    assert actual.digit == 3
    assert np.abs(actual.image - expected.image).sum() < 0.3 * expected.image.sum()


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_boxes_are_in_coordinates_after_exif_rotation(image_format):
    exif = Image.Exif()
    exif[0x0112] = 6
    if image_format == "HEIF":
        reading = read((HEIC_DIRECTORY / "70-turned.heic").read_bytes())
    else:
        reading = read(saved(drawing("70").rotate(90, expand=True), image_format, exif=exif.tobytes()))
    assert reading.text == "70"
    assert reading.digits[1].box == pytest.approx([122, 47, 66, 106], abs=4)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_applied_as_by_pillow(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(drawing("70"), exif=exif.tobytes())
    assert np.array_equal(
        reader.find(content).picture.preview.image, ImageOps.exif_transpose(Image.open(BytesIO(content)))
    )


def test_an_exif_tag_of_the_wrong_type_is_ignored():
    orientation = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 4, b"dpi\0")
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + orientation + resolution_as_text + bytes(4)
    assert read(saved(drawing("70").rotate(90, expand=True), "JPEG", exif=exif)).text == "70"
    assert read(saved(drawing("70"), "JPEG", exif=b"Exif\0\0nonsense")).text == "70"


@pytest.mark.parametrize("size", [(9248, 6936), (16320, 12240)])
def test_64_and_200_megapixel_jpegs_are_read(size):
    photo = drawing("47", size=size, mode="L", height=800, at=(4000, 3000), width=50)
    (number,) = read(saved(photo, "JPEG")).numbers
    assert (number.text, number.box[:2]) == ("47", pytest.approx([4000, 2980], abs=40))


def test_touching_digits_are_split():
    image = drawing("308", pitch=58)
    assert read(image).text == read(image, length=3).text == "308"


def test_a_broken_digit_is_joined():
    image = drawing("6")
    ImageDraw.Draw(image).rectangle((0, 88, 300, 93), fill="white")
    assert read(image).text == "6"


@pytest.mark.parametrize(("background", "color"), [("white", "black"), ("black", "white")])
@pytest.mark.parametrize("digit", "0123456789")
def test_a_16_pixel_scan_of_one_digit_is_read(digit, background, color):
    image = drawing(digit, size=(120, 120), at=(30, 10), width=14, ground=background, colour=color)
    assert read(image.resize((16, 16), Image.Resampling.BOX)).text == digit


def test_textured_strokes_are_read():
    pixels = np.array(drawing("4", size=(160, 200), ground="black", colour="white", width=16, mode="L"))
    texture_mask = np.random.default_rng(0).random((100, 80)).repeat(2, axis=0).repeat(2, axis=1) > 0.45
    assert read(Image.fromarray(pixels * texture_mask)).text == "4"


def test_a_low_resolution_scan_is_read():
    assert read(drawing("295", width=10).resize((48, 32), Image.Resampling.BOX)).text == "295"


@pytest.mark.parametrize("text", "0178")
def test_a_tight_crop_is_read(text):
    assert read(drawing(text, size=(140, 212), height=200, at=(10, 6), width=14)).text == text


def test_a_frame_or_underline_is_not_a_character():
    boxed, underlined = drawing("57"), drawing("57")
    ImageDraw.Draw(boxed).rectangle((20, 25, 220, 175), outline="black", width=2)
    ImageDraw.Draw(underlined).line((20, 170, 220, 173), fill="black", width=4)
    assert read(boxed).text == read(underlined).text == "57"


@pytest.mark.parametrize("strip", [(286, 0, 300, 200), (0, 0, 2, 200), (0, 10, 4, 190), (0, 197, 300, 200)])
def test_a_window_border_is_not_a_digit(strip):
    image = drawing("5", ground="black", colour="white")
    ImageDraw.Draw(image).rectangle(strip, fill="lightgrey")
    assert read(image).text == "5"


@pytest.mark.parametrize("size", [(1, 1), (200, 200), (5000, 1)])
@pytest.mark.parametrize("color", ["white", "black", (0, 0, 0, 0)])
def test_a_uniform_image_has_no_text(size, color):
    assert read(Image.new("RGBA", size, color)).text == ""


@pytest.mark.parametrize("image_format", ["PNG", "JPEG", "HEIF", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "PDF"])
def test_a_truncated_file_is_rejected(image_format):
    content = (
        (HEIC_DIRECTORY / "472.heic").read_bytes() if image_format == "HEIF" else saved(drawing("472"), image_format)
    )
    with pytest.raises(InputError, match="cut short"):
        read(content[: len(content) * 2 // 3])


def test_a_file_that_is_not_an_image_is_rejected():
    with pytest.raises(InputError, match="no picture"):
        read(b"label,pixel0\n")


def test_pixel_and_file_size_limits_are_enforced():
    with pytest.raises(LimitError, match="64 megapixels"):
        read(Image.new("1", (8001, 8000)))
    with pytest.raises(LimitError, match="progressive"):
        read(saved(Image.new("L", (8001, 8000)), "JPEG", progressive=True))
    with pytest.raises(LimitError, match="or 200"):
        read(saved(Image.new("L", (16400, 12400)), "JPEG"))
    with pytest.raises(LimitError, match="64 megapixels"):
        read(saved(Image.new("1", (8001, 8000)), "PDF"))
    with pytest.raises(LimitError, match="32 MB"):
        read(bytes(32 * 2**20 + 1))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 130), st.integers(1, 130), st.floats(0, 1), st.integers(1, 4))
def test_random_pixels_give_the_requested_length_or_no_digits(rows, columns, density, length):
    noise = np.random.default_rng(0).random((rows, columns)) < density
    assert len(read(Image.fromarray(noise), length).digits) in (0, length)
