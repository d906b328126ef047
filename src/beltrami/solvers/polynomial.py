"""An approximate inverse that needs only products with the matrix, and so never fills in."""

import numpy as np

from beltrami.runtime.arrays import Array
from beltrami.solvers.products import Operator

#: A polynomial of degree m inverts the spectrum well from (REACH / m)² up to one.
REACH = 1.5


def chebyshev(
    operator: Operator, weights: Array, degree: int, rhs: Array, out: Array, scratch: Array
) -> None:
    """out ≈ A⁻¹ rhs by Chebyshev iteration, where diag(weights) A has its spectrum in [0, 1].

    The map is symmetric and positive for every such matrix (Saad, Iterative Methods, 12.1).
    """
    low = min(0.5, (REACH / degree) ** 2)
    centre, radius = (1 + low) / 2, (1 - low) / 2
    x, before = (out, scratch) if degree % 2 else (scratch, out)
    np.multiply(rhs, weights[:, None] / centre, out=x)
    before[:] = 0
    ratio = radius / centre
    for _ in range(degree - 1):
        last, ratio = ratio, 1 / (2 * centre / radius - ratio)
        operator.relax(x, rhs, weights, before, 2 * ratio / radius, 1 + ratio * last, -ratio * last)
        x, before = before, x
