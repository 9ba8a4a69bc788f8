"""Pieces of ink, to put together and take apart."""

from collections.abc import Sequence

import numpy as np

from digitlab.model.arrays import Array

INKED = 0.5


class Piece:
    """Some of the ink, cropped to its bounds."""

    def __init__(self, pixels: Array, top: int, left: int) -> None:
        self.pixels = pixels
        self.height, self.width = len(pixels), int(pixels.shape[1])
        self.top, self.left, self.bottom, self.right = top, left, top + self.height, left + self.width

    def part(self, mask: Array | bool = True) -> Piece | None:
        """Return what lies under the mask, unless that is nothing."""
        pixels = self.pixels * mask
        inked = pixels >= INKED
        rows, columns = np.flatnonzero(inked.any(axis=1)), np.flatnonzero(inked.any(axis=0))
        if not rows.size:
            return None
        cropped = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
        return Piece(cropped, self.top + int(rows[0]), self.left + int(columns[0]))


def unite(pieces: Sequence[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    top, left = min(piece.top for piece in pieces), min(piece.left for piece in pieces)
    bottom, right = max(piece.bottom for piece in pieces), max(piece.right for piece in pieces)
    pixels = np.zeros((bottom - top, right - left), np.float32)
    for piece in pieces:
        place = pixels[piece.top - top : piece.bottom - top, piece.left - left : piece.right - left]
        np.maximum(place, piece.pixels, out=place)
    return Piece(pixels, top, left)
