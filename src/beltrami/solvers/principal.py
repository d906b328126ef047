"""The leading principal axes of a sample of rows, by subspace iteration (Halko et al., 2011)."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.threads import sum_tiles

# Rows in a tile of the products: enough for BLAS to run at full speed.
_TILE = 512


def principal_axes(rows: Data, count: int, rounds: int, seed: int) -> tuple[Array, Array]:
    """About the ``count`` leading axes, as columns, and the sum of squares along each.

    Dense rows must be centred; sparse ones cannot be, so their mean is taken off here. The last
    axes are the least accurate, so ask for a few more than are needed.
    """
    n, width = rows.shape
    mean = np.asarray(rows.mean(axis=0)) if sp.issparse(rows) else None
    whole = None
    if mean is None and width <= 4 * count:  # The matrix then costs less than a round without it.
        whole = sum_tiles(lambda a, b: rows[a:b].T @ rows[a:b], n, _TILE)

    def scatter(axes: Array) -> Array:
        if whole is not None:
            return np.asarray(whole @ axes)
        product = sum_tiles(lambda a, b: rows[a:b].T @ (rows[a:b] @ axes), n, _TILE)
        return product if mean is None else product - n * np.outer(mean, mean @ axes)

    if count >= width:
        axes = np.eye(width, dtype=rows.dtype)
    else:
        # Rows of the data already lean toward the leading axes, and so make a good start.
        start = rows[np.random.default_rng(seed).choice(n, count)]
        axes = (start if mean is None else start.toarray() - mean).T
        for _ in range(rounds):
            axes = scipy.linalg.qr(scatter(axes), mode="economic", check_finite=False)[0]
    squares, turn = np.linalg.eigh(axes.T @ scatter(axes))
    return (axes @ turn)[:, ::-1], squares[::-1]
