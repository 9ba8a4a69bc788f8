"""Identifying and opening image files with Pillow, within limits."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

from PIL import IcoImagePlugin, Image, ImageSequence, JpegImagePlugin, UnidentifiedImageError

from digitlab.model.errors import InputError, LimitError, MissingLibraryError

MAX_FILE_BYTES, MAX_PAGES = 32 * 2**20, 50
MAX_FRAMES = 10 * MAX_PAGES  # Including thumbnails.
MAX_PIXELS, MAX_JPEG_PIXELS = 64_000_000, 201_000_000  # A phone's "200 MP" is up to 16384×12240.
# Formats that are quick to identify come first. EPS and WMF are excluded because they need an external interpreter.
FORMATS = ("PNG", "BMP", "GIF", "PPM", "AVIF", "WEBP", "TIFF", "JPEG2000", "PSD", "QOI", "PCX", "SGI", "TGA")
SUPPORTED_FORMATS_HINT = "Send PNG, JPEG, HEIC, WebP, AVIF, GIF, BMP, TIFF or PDF."
SUBFILE_TYPE_TAG, THUMBNAIL_FLAG = 254, 1  # A TIFF tag, and its lowest bit.

HEADER_BYTES = 64  # Enough for every signature.
PDF_SIGNATURE = re.compile(rb"\s*(\xef\xbb\xbf)?\s*%PDF-")
HEIF_SIGNATURE = re.compile(rb".{4}ftyp(hei[cxms]|hev[cxms]|mif1|msf1)", re.DOTALL)
JPEG_SIGNATURE = re.compile(rb"\xff\xd8\xff")
ICO_SIGNATURE = re.compile(rb"\0\0\x01\0")
JPEG_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)  # The marker, and the segment's length.
JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # SOF0 to SOF15.


def read_file_within_limit(path: Path) -> bytes:
    """Read at most MAX_FILE_BYTES + 1 bytes, which is enough to detect an oversized file."""
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)


def open_image(file: IO[bytes]) -> Image.Image:
    """Parse the header. A HEIF file registers a Pillow plugin, so open those only in the sandbox."""
    header = file.read(HEADER_BYTES)
    file.seek(0)
    if JPEG_SIGNATURE.match(header):  # Image.open would identify a phone's photo with extra frames as MPO.
        return JpegImagePlugin.JpegImageFile(file)
    if ICO_SIGNATURE.match(header):  # Image.open decodes an icon immediately, whatever its size.
        return IcoImagePlugin.IcoFile(file).frame(0)
    try:
        return Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        if not HEIF_SIGNATURE.match(header):
            raise
    import pillow_heif  # Slow to import.

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return Image.open(file, formats=["HEIF"])


def count_jpeg_pixels(content: bytes) -> int:
    """Return the size in a JPEG's frame header, or 0. Pillow cannot parse it without applying its own pixel limit."""
    offset = 0
    while (segment := JPEG_SEGMENT.search(content, offset)) and segment.end() + 5 <= len(content):
        if ord(segment[1]) in JPEG_FRAME_MARKERS:
            height, width = struct.unpack_from(">xHH", content, segment.end())
            return int(height * width)
        offset = segment.start(2) + int.from_bytes(segment[2])
    return 0


def list_page_frames(image: Image.Image) -> list[int]:
    """Return the indices of the frames that are pages, examining at most MAX_FRAMES.

    Only TIFF has pages. The other frames of an animation or of a phone's photo repeat the first.
    """
    if image.format != "TIFF":
        return [0]
    frames = islice(ImageSequence.Iterator(image), MAX_FRAMES)
    flags = [frame.getexif().get(SUBFILE_TYPE_TAG, 0) for frame in frames]
    return [index for index, flag in enumerate(flags) if not flag & THUMBNAIL_FLAG or len(flags) == MAX_FRAMES] or [0]


def decode_webp(content: bytes, header: Image.Image) -> Image.Image:
    """Decode with libwebp directly. Pillow treats every WebP as an animation, and so holds four copies of it."""
    import webp  # Slow to import.

    image = Image.fromarray(webp.WebPData.from_buffer(content).decode(webp.WebPColorMode[header.mode]))
    image.info = header.info
    return image


def check_image_size(width: int, height: int, max_pixels: int = MAX_PIXELS) -> None:
    if width * height > max_pixels:
        raise _create_size_error()


@contextmanager
def translate_decoder_errors() -> Iterator[None]:
    """Convert a decoder's exception to an InputError that names the cause."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Image.DecompressionBombError, Image.DecompressionBombWarning:  # A warning filter may raise the latter.
        raise _create_size_error() from None
    except ImportError as error:
        raise MissingLibraryError(
            f"This format needs a library that cannot be imported ({error}). "
            "Reinstall digitlab, or save the file as PNG or JPEG."
        ) from error
    except UnidentifiedImageError:
        raise InputError(f"The file is no picture, or is cut short. {SUPPORTED_FORMATS_HINT}") from None
    except Exception as error:  # Each decoder raises different exceptions for a damaged file.
        raise InputError(f"The image is damaged or cut short ({str(error).strip()}). Save or send it again.") from error


def _create_size_error() -> LimitError:
    return LimitError(
        "The image is too large. The limit is 64 megapixels, or 200 for a JPEG that is not progressive. "
        "Downscale or crop it."
    )
