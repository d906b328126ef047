"""The smallest eigenvectors on a PyTorch device, by Chebyshev-filtered subspace iteration.

Nearly all its work is products of a sparse matrix with a block of vectors, with no wait for the
device between them (Zhou, Saad, Tiago and Chelikowsky, 2006).
"""

import math
import warnings
from typing import Any

import numpy as np
import torch

from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.devices import free_bytes
from beltrami.runtime.progress import progress

# A filter favours the bottom of the spectrum by this factor; more would cost the rest its digits.
_GAIN = 1e5
# The most products in one filter, after which the residuals are looked at.
_MAX_DEGREE = 1000
# The most products in all. Past that, the solvers on the CPU do better.
_MAX_PRODUCTS = 20_000
# A residual of this share of the largest eigenvalue is rounding error.
_ROUNDING = 1e-14
# Blocks of vectors that are alive at once.
_BLOCKS = 6


def _on_device(matrix: Sparse, device: Any) -> Any:
    rows = matrix.sorted_indices()
    parts = (torch.from_numpy(part).to(device) for part in (rows.indptr, rows.indices, rows.data))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        warnings.filterwarnings("ignore", "Sparse invariant checks are implicitly disabled")
        return torch.sparse_csr_tensor(*parts, size=rows.shape, check_invariants=False)


def smallest_eigenvectors(
    matrix: Sparse, bound: float, excluded: Array, start: Array, k: int, tol: float, device: Any
) -> Array | None:
    """Turn the columns of ``start`` into the smallest eigenvectors, orthogonal to ``excluded``.

    ``matrix`` is symmetric with its spectrum in [0, ``bound``]. The first ``k`` residuals aim at
    ``tol`` times the k-th value. Returns None if the problem does not fit on the device.
    """
    needed = 12 * matrix.nnz + _BLOCKS * start.nbytes
    if needed > free_bytes(device):
        return None
    operator = _on_device(matrix, device)
    x, null = (torch.from_numpy(np.ascontiguousarray(a)).to(device) for a in (start, excluded))
    products = 0
    with progress("Finding eigenvectors") as advance:
        while True:
            x = torch.linalg.qr(x - null @ (null.T @ x)).Q.contiguous()
            image = operator @ x
            values, turn = torch.linalg.eigh(x.T @ image)
            x, image = x @ turn, image @ turn
            worst = float(torch.linalg.vector_norm(image - x * values, dim=0)[:k].max())
            if (
                worst <= max(tol * float(values[k - 1]), _ROUNDING * bound)
                or products > _MAX_PRODUCTS
            ):
                return np.asarray(x.cpu().numpy())
            # Chebyshev's polynomial stays within ±1 from the block's last value up to the bound.
            cut = min(max(float(values[-1]), _ROUNDING * bound), 0.9 * bound)
            centre, radius = (bound + cut) / 2, (bound - cut) / 2
            degree = min(_MAX_DEGREE, math.ceil(math.acosh(_GAIN) / math.acosh(centre / radius)))
            before, x = x, (image - centre * x) / radius
            for _ in range(degree - 1):
                before.add_(x, alpha=2 * centre / radius)
                before, x = x, torch.addmm(before, operator, x, beta=-1, alpha=2 / radius)
            products += degree
            advance()
