"""The product w a, in the memory layout that BLAS computes fastest. Both functions equal `weights @ a`."""

import numpy as np

from digitlab.model.arrays import Array


def multiply_matrices(weights: Array, a: Array) -> Array:
    """`weights` is (outputs, fan_in) and `a` is (fan_in, m). A large column-major `a` is faster as (aᵀ wᵀ)ᵀ."""
    if a.shape[1] > 100 and a.flags.f_contiguous:
        return np.ascontiguousarray(a.T.dot(weights.T).T)
    product: Array = weights.dot(a)  # Slightly faster than `@`.
    return product


def multiply_stacked_matrices(weights: Array, a: Array) -> Array:
    """`a` is (matrix_count, fan_in, column_count).

    BLAS packs `weights` again for each product, so narrow matrices are faster concatenated into one.
    """
    matrix_count, fan_in, column_count = a.shape
    is_packed = weights.size * column_count >= 1e6  # BLAS does not pack the operands of smaller products.
    if column_count > min(len(weights), 100) or not is_packed:
        product: Array = weights @ a
        return product
    concatenated: Array = weights @ a.swapaxes(0, 1).reshape(fan_in, matrix_count * column_count)
    return concatenated.reshape(-1, matrix_count, column_count).swapaxes(0, 1)
