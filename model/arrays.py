"""Type aliases for arrays."""

from typing import Any

from numpy.typing import NDArray

# The dtype is float32 unless a caller requests float64. NumPy's stubs cannot track it through arithmetic.
Array = NDArray[Any]
Shape = tuple[int, ...]
