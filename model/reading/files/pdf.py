"""Rendering of PDF pages with PDFium.

Call these functions only in the sandbox: PDFium is not thread-safe, and has no limits on time or memory.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from PIL import Image

from digitlab.model.errors import InputError
from digitlab.model.reading.files.formats import check_image_size

Size = tuple[float, float]

MAX_PIXELS_PER_POINT = 600 / 72


def count_pages(content: bytes) -> int:
    with _open_document(content) as document:
        return len(document)


def render_page(content: bytes, index: int, compute_scale: Callable[[Size], float]) -> tuple[Image.Image, Size]:
    """Return the image of page `index` and its size in points. `compute_scale` maps that size to pixels per point."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    with _open_document(content) as document:
        document.init_forms()  # Without it, the values of form fields are not rendered.
        page = document[index]
        for embedded_image in page.get_objects([FPDF_PAGEOBJ_IMAGE]):
            check_image_size(*embedded_image.get_px_size())
        bitmap = page.render(min(compute_scale(size := page.get_size()), MAX_PIXELS_PER_POINT))
        image = bitmap.to_pil()  # Converted from BGR, so it is a copy.
        bitmap.close()
        return image, size


@contextmanager
def _open_document(content: bytes) -> Iterator[Any]:
    import pypdfium2  # Slow to import.

    try:
        with pypdfium2.PdfDocument(content) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise InputError("The PDF is protected by a password. Save it again without one.") from None
        raise InputError("The PDF is damaged, cut short or empty. Save or send it again.") from error
