"""Scaling and rounding of values for display, so that a client only has to map them to colors."""

import numpy as np

from digitlab.model.arrays import Array

ImageRows = list[list[float]]  # An upright image in row-major order.


def normalize_by_peak(values: Array) -> Array:
    """Divide `values` by their largest magnitude, which maps them into [−1, 1]. An array of zeros is unchanged."""
    peak = np.abs(values).max()
    return values / peak if peak else values


def round_for_display(values: Array) -> Array:
    """Round `values` to two decimals, which keeps a response small with no visible loss."""
    return values.astype(np.float64).round(2) + 0.0  # Adding 0.0 turns −0 into 0.


def convert_to_heatmap(image: Array) -> ImageRows:
    """Return `image`, of shape (rows, columns), as nested lists that are normalized to [−1, 1] and rounded."""
    rows: ImageRows = round_for_display(normalize_by_peak(image)).tolist()
    return rows
