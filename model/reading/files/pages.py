"""The pages of a file. Each is decoded separately, so that only one is in memory at a time."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from math import ceil, inf, isfinite, prod, sqrt
from typing import IO

from PIL import ExifTags, Image

from digitlab.model.errors import InputError, LimitError, MissingLibraryError
from digitlab.model.reading.files import formats, pdf, pixel_formats
from digitlab.model.reading.files.formats import (
    HEIF_SIGNATURE,
    JPEG_SIGNATURE,
    MAX_FILE_BYTES,
    MAX_JPEG_PIXELS,
    MAX_PAGES,
    MAX_PIXELS,
    PDF_SIGNATURE,
)
from digitlab.model.reading.files.pdf import Size
from digitlab.model.reading.picture import Picture, Preview
from digitlab.model.sandbox import run_sandboxed

WORKING_PIXELS = 4_100_000  # A larger image is downscaled to between a quarter of this and all of it.
MAX_REGION_OVERSAMPLING = 4  # For a region, a JPEG or PDF is decoded with up to this multiple of WORKING_PIXELS.
TRANSPOSES = ("FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_270", "TRANSVERSE", "ROTATE_90")
TRANSPOSE_BY_ORIENTATION = {orientation: Image.Transpose[name] for orientation, name in enumerate(TRANSPOSES, 2)}

_decoding_lock = threading.Lock()  # A large image takes hundreds of megabytes, so a process decodes one at a time.


@dataclass(frozen=True, eq=False)
class Page:
    """Page `number` of `count`, from 0. `region` is x, y, width and height of the part to read."""

    source: bytes | Image.Image
    number: int = 0
    count: int = 1
    frame_index: int = 0
    region: Sequence[float] | None = None


def list_pages(
    source: bytes | Image.Image, page_index: int | None = None, region: Sequence[float] | None = None
) -> list[Page]:
    """Return all pages of `source`, or only the one at `page_index`, without decoding them."""
    frames: Sequence[int] = [0]
    if isinstance(source, bytes):
        if len(source) > MAX_FILE_BYTES:
            raise LimitError(f"The file is larger than {MAX_FILE_BYTES // 2**20} MB, which is the limit.")
        frames = _run_decoder(_list_frames, source, is_sandboxed=_is_sandbox_required(source))
    if (count := len(frames)) > MAX_PAGES:
        raise LimitError(f"The file has more than {MAX_PAGES} pages, which is the limit. Split it.")
    if page_index is not None and not 0 <= page_index < count:
        raise InputError(f"must be between 0 and {count - 1} for this file, got {page_index}.", field="page")
    if region is not None and not (len(region) == 4 and all(map(isfinite, region)) and min(region[2:]) > 0):
        raise InputError("must be x, y, width and height, all finite and the last two above 0.", field="region")
    pages = [Page(source, index, count, frame_index, region) for index, frame_index in enumerate(frames)]
    return pages if page_index is None else [page for page in pages if page.number == page_index]


def is_image_file(file: IO[bytes]) -> bool:
    """Decide from the header alone."""
    header = file.read(formats.HEADER_BYTES)
    if any(signature.match(header) for signature in (PDF_SIGNATURE, HEIF_SIGNATURE, JPEG_SIGNATURE)):
        return True
    file.seek(0)
    try:
        with formats.translate_decoder_errors():
            return bool(formats.open_image(file))
    except InputError as error:
        return isinstance(error, LimitError | MissingLibraryError)


def decode_page(page: Page) -> Picture:
    """Return the page upright and downscaled. Its frame is in pixels after any EXIF rotation, or in a PDF's points."""
    is_sandboxed = isinstance(page.source, bytes) and _is_sandbox_required(page.source)
    return _run_decoder(_decode_and_downscale, page, is_sandboxed=is_sandboxed)


def _is_sandbox_required(content: bytes) -> bool:
    """True for PDF and HEIF, and for a file within our pixel limits that Pillow might reject or warn about.

    Pillow's limit is a global of the host program, so only a worker may raise it.
    """
    pillow_limit = Image.MAX_IMAGE_PIXELS or inf
    if JPEG_SIGNATURE.match(content):
        return formats.count_jpeg_pixels(content) > pillow_limit
    return bool(PDF_SIGNATURE.match(content) or HEIF_SIGNATURE.match(content)) or pillow_limit < MAX_PIXELS


def _run_decoder[Source, Result](decode: Callable[[Source], Result], source: Source, *, is_sandboxed: bool) -> Result:
    if is_sandboxed:
        result: Result = run_sandboxed(_run_decoder_in_worker, decode, source)
        return result
    with formats.translate_decoder_errors():
        return decode(source)


def _run_decoder_in_worker[Source, Result](decode: Callable[[Source], Result], source: Source) -> Result:
    Image.MAX_IMAGE_PIXELS = MAX_JPEG_PIXELS // 2  # Pillow rejects twice this size.
    return _run_decoder(decode, source, is_sandboxed=False)


def _list_frames(content: bytes) -> Sequence[int]:
    if PDF_SIGNATURE.match(content):
        return range(pdf.count_pages(content))
    return formats.list_page_frames(formats.open_image(BytesIO(content)))


def _decode_and_downscale(page: Page) -> Picture:
    with _decoding_lock:
        image, size = _load_image(page)
        image = pixel_formats.normalize_mode(image)
        preview = cropped = _crop_and_downscale(image, (0, 0, *image.size))
        frame = 0.0, 0.0, *size
        if page.region is not None:
            x_scale, y_scale = image.width / size[0], image.height / size[1]
            left, top, right, bottom = _clip_region(page.region, size)
            box = int(left * x_scale), int(top * y_scale), ceil(right * x_scale - 1e-6), ceil(bottom * y_scale - 1e-6)
            frame = box[0] / x_scale, box[1] / y_scale, (box[2] - box[0]) / x_scale, (box[3] - box[1]) / y_scale
            cropped = _crop_and_downscale(image, box)
        return Picture(cropped.convert("L"), frame, preview=Preview(preview, *size))


def _load_image(page: Page) -> tuple[Image.Image, Size]:
    """Return the upright image, and the size of the page before any downscaling by the decoder."""

    def compute_scale(size: Size) -> float:
        left, top, right, bottom = _clip_region((0, 0, *size) if page.region is None else page.region, size)
        area = max((right - left) * (bottom - top), prod(size) / MAX_REGION_OVERSAMPLING)
        return min(sqrt(WORKING_PIXELS / area), 60_000 / max(size))

    if isinstance(page.source, Image.Image):
        formats.check_image_size(*page.source.size)
        return _apply_orientation(page.source, page.source.size)
    if PDF_SIGNATURE.match(page.source):
        return pdf.render_page(page.source, page.frame_index, lambda size: 0.9 * compute_scale(size))
    image = formats.open_image(BytesIO(page.source))
    if page.frame_index:
        image.seek(page.frame_index)
    width, height = image.size
    # Only a baseline JPEG is downscaled during decoding. A progressive one is held at its full size.
    is_baseline_jpeg = image.format == "JPEG" and "progressive" not in image.info
    formats.check_image_size(width, height, MAX_JPEG_PIXELS if is_baseline_jpeg else MAX_PIXELS)
    if image.format == "WEBP" and not getattr(image, "is_animated", False):
        image = formats.decode_webp(page.source, image)
    if image.format == "JPEG":
        scale = compute_scale(_get_oriented_size(image, image.size)) / 2
        image.draft(None, (ceil(width * scale), ceil(height * scale)))
    return _apply_orientation(image, (width, height))


def _apply_orientation(image: Image.Image, size: Size) -> tuple[Image.Image, Size]:
    """ImageOps.exif_transpose would serialize all the metadata again, and fail on any tag of the wrong type."""
    image.load()  # The TIFF and HEIF decoders apply the orientation here.
    transpose = TRANSPOSE_BY_ORIENTATION.get(_get_orientation(image))
    return image if transpose is None else image.transpose(transpose), _get_oriented_size(image, size)


def _get_oriented_size(image: Image.Image, size: Size) -> Size:
    return size[::-1] if _get_orientation(image) in (5, 6, 7, 8) else size


def _get_orientation(image: Image.Image) -> int:
    with suppress(Exception):  # Corrupt metadata is no reason to reject valid pixels.
        return int(image.getexif()[ExifTags.Base.Orientation])
    return 1


def _clip_region(region: Sequence[float], size: Size) -> tuple[float, float, float, float]:
    """Return left, top, right and bottom of the intersection of `region` with a page of `size`."""
    x, y, width, height = region
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, size[0]), min(y + height, size[1])
    if min(right - left, bottom - top) < 1:
        raise InputError(f"must overlap the image, which is {size[0]:g}×{size[1]:g}.", field="region")
    return left, top, right, bottom


def _crop_and_downscale(image: Image.Image, box: tuple[int, int, int, int]) -> Image.Image:
    factor = int(sqrt((box[2] - box[0]) * (box[3] - box[1]) / WORKING_PIXELS)) + 1
    return pixel_formats.flatten_alpha(image.reduce(factor, box))
