"""Multi-page files, regions of a page, in-memory images, and decoding in the sandbox."""

import subprocess
import sys
import threading
import time
import zlib
from concurrent.futures import CancelledError, ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import numpy as np
import psutil
import pypdfium2
import pytest
from PIL import Image, TiffImagePlugin

from digitlab.model import InputError, read
from digitlab.model.errors import LimitError
from digitlab.model.reading.files import formats, pages
from digitlab.model.sandbox import CANCELLATION_CHECK

from .writing import MARKS, document, drawing, mark_sheet, saved, write


@pytest.mark.parametrize("image_format", ["PDF", "TIFF"])
def test_every_page_is_read(image_format):
    content = document([drawing("12"), drawing("", size=(200, 300)), drawing("34\n56", size=(300, 400))], image_format)
    reading = read(content)
    assert (reading.text, reading.pages, reading.rows) == ("12\n\n\n\n34\n56", 3, [["12"], ["34"], ["56"]])
    assert [(number.page, number.row, number.digits) for number in reading.numbers] == [
        (0, 0, [0, 1]),
        (2, 0, [2, 3]),
        (2, 1, [4, 5]),
    ]
    assert [(number.page, number.text) for number in read(content, page=2).numbers] == [(2, "34"), (2, "56")]
    with pytest.raises(InputError, match="between 0 and 2 for this file, got 3"):
        read(content, page=3)


@pytest.mark.parametrize("image_format", ["GIF", "WEBP", "PNG", "MPO"])
def test_frames_of_an_animation_or_a_photo_are_not_pages(image_format):
    assert read(document([drawing("12"), drawing("34")], image_format)).text == "12"


def test_a_tiff_thumbnail_is_not_a_page():
    with TiffImagePlugin.AppendingTiffWriter(file := BytesIO()) as tiff:
        for image, subfile_type in (drawing("12"), 0), (drawing("12").reduce(2), 1), (drawing("34"), 2):
            image.save(tiff, "TIFF", tiffinfo={254: subfile_type})
            tiff.newFrame()
    assert read(file.getvalue()).text == "12\n\n34"


@pytest.mark.parametrize("image_format", ["PDF", "TIFF"])
def test_too_many_pages_are_rejected_before_any_is_decoded(image_format, monkeypatch):
    monkeypatch.delattr(pages, "_decode_and_downscale")
    with pytest.raises(InputError, match="more than 50 pages"):
        read(document([Image.new("L", (8, 8))] * 51, image_format))


def test_an_error_names_its_page():
    with pytest.raises(InputError, match=r"Page 2 of 2: .*64 megapixels"):
        read(document([drawing("1"), Image.new("1", (8001, 8000))], "TIFF"))


def test_pdf_boxes_are_in_points_of_the_rotated_page():
    with pypdfium2.PdfDocument(saved(drawing("70").rotate(90, expand=True), "PDF", resolution=144)) as pdf:
        pdf[0].set_rotation(90)
        pdf.save(file := BytesIO())
    assert read(file.getvalue()).digits[1].box == pytest.approx([61, 23.5, 33, 53], abs=2)


def test_an_encrypted_pdf_is_reported():
    encryption = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O (%s) /U (%s) >> /Root" % (b"o" * 32, b"u" * 32)
    with pytest.raises(InputError, match="password"):
        read(saved(drawing("1"), "PDF").replace(b"/Root", encryption))


def test_rows_keep_empty_cells():
    assert read(mark_sheet()).rows == [["?"] * 3, *MARKS]


@pytest.mark.parametrize("image_format", ["PNG", "JPEG", "PDF"])
def test_only_the_region_is_read_and_boxes_keep_page_coordinates(image_format):
    content = saved(mark_sheet(), image_format)
    region_reading = read(content, region=(530, 160, 1e6, 210))
    assert region_reading.rows == [["47"], ["26"]]
    (expected,) = (number for number in read(content).numbers if number.text == "47")
    assert region_reading.numbers[0].box == pytest.approx(expected.box, abs=3)


def test_a_region_of_a_large_photo_is_decoded_at_a_higher_resolution():
    photo = saved(drawing("385", size=(8000, 6000), mode="L", height=24, at=(5000, 4000), width=3), "JPEG")
    assert read(photo, region=(4800, 3900, 500, 250)).text == "385"


@pytest.mark.parametrize("region", [(0, 0, 0, 5), (900, 0, 10, 10), (0, 0, 5), (0, 0, np.nan, 5), ()])
def test_an_empty_or_malformed_region_is_rejected(region):
    with pytest.raises(InputError, match="region: "):
        read(drawing("1"), region=region)


COLOR = np.asarray(drawing("472", colour="blue"))
GRAY = np.asarray(drawing("472", mode="L"))
ARRAYS = {
    "RGB": COLOR,
    "BGR": COLOR[..., ::-1],
    "RGBA": np.asarray(drawing("472", mode="RGBA", ground=(0, 0, 0, 0))) / 255,
    "gray": GRAY,
    "gray with alpha": np.asarray(drawing("472", mode="LA")),
    "one channel": GRAY[..., None],
    "floats": COLOR / 255,
    "normalized": GRAY / -100 + 1.2,
    "integers": GRAY.astype(int),
    "sixteen bits": COLOR.astype(np.uint16) * 257,
    "a mask": GRAY < 100,
}


@pytest.mark.parametrize("name", ARRAYS)
def test_pixel_arrays_are_read(name):
    assert read(ARRAYS[name]).text == "472"


def test_an_array_of_points_is_read_as_strokes():
    assert read(np.array(write("7"))).text == "7"


def test_a_pil_image_is_oriented_without_being_modified():
    exif = Image.Exif()
    exif[0x0112] = 6
    image = Image.open(BytesIO(saved(drawing("70").rotate(90, expand=True), "JPEG", exif=exif.tobytes())))
    assert read(image).text == read(image).text == "70"
    assert (image.size, image.mode) == ((200, 300), "RGB")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros((3, 40, 50)), r"got \(3, 40, 50\)"),
        (np.zeros(784), r"got \(784,\)"),
        (np.zeros((0, 5)), "shape"),
        (np.full((4, 4), "a"), "must be numeric"),
        (None, "not NoneType"),  # What cv2.imread returns for a wrong path.
    ],
)
def test_an_input_that_is_not_an_image_is_rejected_with_its_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        read(source)


def build_pdf(content_stream, jpegs=()):
    """Return a PDF of one 300×200 page, whose `content_stream` can draw `jpegs` as /Im0, /Im1 and so on."""

    def build_stream(entries, data):
        return b"<< %b /Length %d >>\nstream\n%b\nendstream" % (entries, len(data), data)

    image_entries = (
        b"/Subtype /Image /Width %d /Height %d /ColorSpace /DeviceRGB /BitsPerComponent 8 /Filter /DCTDecode"
    )
    references = b" ".join(b"/Im%d %d 0 R" % (index, index + 5) for index in range(len(jpegs)))
    resources = b"/Resources << /XObject << %b >> >>" % references
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 300 200] /Contents 4 0 R %b >>" % resources,
        build_stream(b"/Filter /FlateDecode", zlib.compress(content_stream)),
        *(build_stream(image_entries % Image.open(BytesIO(jpeg)).size, jpeg) for jpeg in jpegs),
    ]
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<< /Root 1 0 R >>\n%%EOF"


def build_pdf_of_rectangles():
    return build_pdf(b"1 1 1 1 re f\n" * 12_000_000)


def build_pdf_of_photos():
    photo = saved(drawing("47", size=(4200, 2800), height=1400, at=(600, 700), width=80), "JPEG", quality=30)
    return build_pdf(b"".join(b"q 300 0 0 200 0 0 cm /Im%d Do Q\n" % index for index in range(40)), [photo] * 40)


@pytest.mark.parametrize("build_file", [build_pdf_of_rectangles, build_pdf_of_photos])
def test_an_expensive_pdf_does_not_exhaust_the_host_and_the_next_file_is_read(build_file):
    content, next_content = build_file(), saved(drawing("12"), "PDF")
    assert read(next_content).text == "12"
    process = psutil.Process()
    peak_bytes = initial_bytes = process.memory_info().rss
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(read, content)
        while not future.done():
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.02)
    assert isinstance(future.exception(), LimitError) or future.result().text == "47"
    assert peak_bytes - initial_bytes < 300 * 2**20
    assert read(next_content).text == "12"


def test_a_slow_pdf_blocks_no_image_and_can_be_cancelled():
    (page,) = pages.list_pages(build_pdf_of_rectangles())
    is_waiting, is_image_read = threading.Event(), threading.Event()

    def check_cancellation():
        """Hold the call inside the sandbox, however fast the PDF reaches a limit."""
        is_waiting.set()
        raise CancelledError if is_image_read.wait(60) else TimeoutError

    with ThreadPoolExecutor(1, initializer=CANCELLATION_CHECK.set, initargs=(check_cancellation,)) as executor:
        future = executor.submit(pages.decode_page, page)
        assert is_waiting.wait(60)
        assert read(saved(drawing("12"))).text == "12"
        is_image_read.set()
    with pytest.raises(CancelledError):
        future.result()


HOST_PROGRAM = """
import sys, warnings
from PIL import Image

Image.init()
warnings.simplefilter("error", Image.DecompressionBombWarning)
settings = Image.MAX_IMAGE_PIXELS, set(Image.OPEN)

from digitlab.model import read

print(*(read(path).text for path in sys.argv[1:]))
assert (Image.MAX_IMAGE_PIXELS, set(Image.OPEN)) == settings
assert [entry[0] for entry in warnings.filters if entry[2] is Image.DecompressionBombWarning] == ["error"]
assert not {"pillow_heif", "pypdfium2"} & set(sys.modules)
"""


def test_reading_changes_no_global_state_of_the_host(tmp_path):
    paths = [Path(__file__).with_name("heic") / "472.heic", tmp_path / "page.pdf", tmp_path / "108-megapixels.jpg"]
    drawing("12").save(paths[1])
    drawing("47", size=(12000, 9000), mode="L", height=800, at=(4000, 3000), width=50).save(paths[2])
    assert subprocess.check_output([sys.executable, "-c", HOST_PROGRAM, *paths], text=True) == "472 12 47\n"


@pytest.mark.parametrize("image_format", ["PNG", "JPEG"])
def test_a_lower_pixel_limit_in_the_host_does_not_apply_to_files(image_format, monkeypatch):
    content = saved(drawing("12"), image_format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert pages.decode_page(*pages.list_pages(content)).frame == (0, 0, 300, 200)


def test_the_size_of_a_jpeg_is_not_that_of_its_thumbnail():
    content = saved(drawing("1"), "JPEG", exif=b"Exif\0\0" + saved(Image.new("L", (8, 8)), "JPEG"))
    assert formats.count_jpeg_pixels(content) == 300 * 200
    assert {formats.count_jpeg_pixels(content[:length]) for length in range(1000)} == {0, 300 * 200}
