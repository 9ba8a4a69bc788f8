"""A page with what was read written on it."""

from PIL import Image, ImageDraw, ImageFont

from digitlab.model.reading.boxes import turned
from digitlab.model.reading.picture import Preview
from digitlab.model.reading.results import SURE, Reading

SURE_COLOUR, UNSURE_COLOUR = "#2b52d1", "#c24e00"
LEAST_SIDE = 800  # A smaller picture is enlarged, to make room for the answers.
MARGIN = 24  # Around the picture, for the answers at its edge.


def annotated(preview: Preview, reading: Reading) -> Image.Image:
    """Return the page upright, with a box round each number and the answer on that box's corner."""
    zoom = max(1, LEAST_SIDE / max(preview.image.size))
    page = preview.image.resize((round(zoom * preview.image.width), round(zoom * preview.image.height)))
    page = page.rotate(-reading.rotation, expand=True)
    sheet = Image.new("RGB", (page.width + 2 * MARGIN, page.height + 2 * MARGIN), "white")
    sheet.paste(page, (MARGIN, MARGIN))
    pen = ImageDraw.Draw(sheet)
    for number in reading.numbers:
        x, y, width, height = number.box
        shares = x / preview.width, y / preview.height, (x + width) / preview.width, (y + height) / preview.height
        left, top, right, bottom = (
            MARGIN + share * side for share, side in zip(turned(shares, reading.rotation), page.size * 2, strict=True)
        )
        colour, size = SURE_COLOUR if number.confidence >= SURE else UNSURE_COLOUR, max(11, 0.5 * (bottom - top))
        pen.rectangle((left - 3, top - 3, right + 3, bottom + 3), outline=colour, width=2)
        font = ImageFont.load_default(round(min(size, 48)))
        corner = min(right + 5, sheet.width - font.getlength(number.text) - 3), top - 3
        pen.text(corner, number.text, colour, font, stroke_width=2, stroke_fill="white")
    return sheet
