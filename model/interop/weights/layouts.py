"""Search for the paddings, strides and pooling sizes with which convolutions produce feature maps of a given side.

A layout's name lists them for each convolution, such as "pad 1 pool 2, stride 2, plain".
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from heapq import nsmallest
from itertools import product
from typing import NamedTuple

from digitlab.model.interop.weights.builder import compute_same_padding

BEAM_WIDTH = 24


class BlockConfig(NamedTuple):
    """The padding and stride of one convolution, and the pooling after it."""

    pad_before: int
    pad_after: int
    stride: int
    pool_size: int
    has_global_average: bool = False

    def __str__(self) -> str:
        terms = {
            f"pad {self.pad_before}" + f"+{self.pad_after}" * (self.pad_before != self.pad_after): self.pad_after,
            f"stride {self.stride}": self.stride > 1,
            f"pool {self.pool_size}": self.pool_size > 1,
            "mean": self.has_global_average,
        }
        return " ".join(term for term, applies in terms.items() if applies) or "plain"

    def compute_output_side(self, input_side: int, kernel_size: int) -> int:
        """Return the side of the feature maps before any global average."""
        return ((self.pad_before + input_side + self.pad_after - kernel_size) // self.stride + 1) // self.pool_size


Layout = tuple[BlockConfig, ...]


@lru_cache(64)
def find_layouts(input_side: int, kernel_sizes: tuple[int, ...], output_side: int) -> dict[str, Layout]:
    """Return layouts by name, the most likely first. The search keeps one beam for each side of the feature maps."""
    beams: dict[int, list[tuple[float, Layout]]] = {input_side: [(0, ())]}
    for kernel_size in kernel_sizes:
        extensions = defaultdict[int, list[tuple[float, Layout]]](list)
        for side, beam in beams.items():
            for block in _generate_blocks(side, kernel_size):
                if (next_side := block.compute_output_side(side, kernel_size)) > 0:
                    extensions[next_side] += [
                        (penalty + _compute_penalty(block, kernel_size, prefix), (*prefix, block))
                        for penalty, prefix in beam
                    ]
        beams = {side: nsmallest(BEAM_WIDTH, beam) for side, beam in extensions.items()}
    candidates = beams.get(output_side, [])
    if output_side == 1:
        for penalty, layout in (entry for side, beam in beams.items() if side > 1 for entry in beam):
            candidates.append((penalty + 0.5, (*layout[:-1], layout[-1]._replace(has_global_average=True))))
    return {", ".join(map(str, layout)): layout for _, layout in nsmallest(BEAM_WIDTH, candidates)}


def _generate_blocks(side: int, kernel_size: int) -> Iterator[BlockConfig]:
    paddings = {(padding, padding) for padding in (0, 1, kernel_size // 2) if padding < kernel_size}
    for stride, pool_size in product(range(1, min(kernel_size, 2) + 1), (1, 2, 3)):
        for padding in paddings | {compute_same_padding(side, kernel_size, stride)}:
            yield BlockConfig(*padding, stride, pool_size)


def _compute_penalty(block: BlockConfig, kernel_size: int, prefix: Layout) -> float:
    """Penalize unusual blocks. Most networks pad all convolutions or none, and downsample by 2×2 pooling."""
    penalty = 1.0 * (block.stride > 1) + {1: 0.2, 2: 0, 3: 2}[block.pool_size] + (block.stride > 1 < block.pool_size)
    penalty += 0 < block.pad_after < (kernel_size - 1) // 2
    return penalty + (bool(prefix) and kernel_size > 1 and bool(block.pad_after) != bool(prefix[-1].pad_after))
