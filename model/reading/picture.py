"""Where strokes and picture files meet: one grey picture, with a limit on its marks."""

from dataclasses import dataclass, replace

from PIL import Image, ImageOps

from digitlab.model.arrays import Array
from digitlab.model.errors import LimitError
from digitlab.model.reading import boxes

MOST_MARKS = 1_000

Box = tuple[float, float, float, float]  # x, y, width and height


def check_count(marks: int) -> None:
    if marks > MOST_MARKS:
        raise LimitError(f"There are more than {MOST_MARKS:,} marks, which is the limit. Send a part at a time.")


@dataclass(frozen=True, eq=False)
class Preview:
    """The whole page, in colour and perhaps shrunk, with its size in the input's coordinates."""

    image: Image.Image
    width: float
    height: float


@dataclass(frozen=True, eq=False)
class Picture:
    """`frame` is what `grey` covers of the input, before it was turned clockwise by `rotation`."""

    grey: Image.Image
    frame: Box
    strokes: Image.Image | None = None  # For a drawing: which stroke, counted from 1, drew each pixel.
    pen_width: float = 0  # For a drawing. Boxes go round the path of the pen.
    rotation: int = 0
    preview: Preview | None = None  # For all but a drawing.

    def turned(self, rotation: int) -> Picture:
        if not rotation:
            return self
        grey, strokes = self.grey.rotate(-rotation, expand=True), self.strokes
        return replace(self, grey=grey, strokes=strokes and strokes.rotate(-rotation, expand=True), rotation=rotation)

    def negative(self) -> Picture:
        return replace(self, grey=ImageOps.invert(self.grey))

    def box_in_input(self, corners: Array) -> Box:
        """`corners` are left, top, right and bottom in `grey`."""
        corners = boxes.grown(corners, -min(self.pen_width, 0.9 * boxes.extents(corners).min()) / 2)
        left, top, right, bottom = boxes.turned((corners / (self.grey.size * 2)).tolist(), -self.rotation)
        x, y, width, height = self.frame
        return x + left * width, y + top * height, (right - left) * width, (bottom - top) * height
