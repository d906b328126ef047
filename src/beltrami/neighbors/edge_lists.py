"""Sparse matrices of lengths from lists of edges. A stored zero is an edge."""

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.arrays import Array, Sparse


def shortest_of_each(rows: Array, columns: Array, lengths: Array, n: int) -> Sparse:
    """An n × n CSR matrix of the shortest length given for each cell. Zeros stay stored."""
    cells = rows.astype(np.int64) * n + columns
    order = np.argsort(cells, kind="stable")
    cells = cells[order]
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    shortest = np.minimum.reduceat(lengths[order], starts) if len(starts) else lengths
    cells = cells[starts]
    indptr = np.searchsorted(cells, np.arange(n + 1, dtype=np.int64) * n)
    index = np.int32 if len(cells) < 2**31 else np.int64
    return sp.csr_array((shortest, (cells % n).astype(index), indptr.astype(index)), shape=(n, n))


def both_ways(lengths: Sparse) -> Sparse:
    """Every edge in both directions. Unlike sparse arithmetic, this keeps edges of length zero."""
    edges = lengths.tocoo()
    ends = np.concatenate([edges.row, edges.col]), np.concatenate([edges.col, edges.row])
    return shortest_of_each(*ends, np.tile(edges.data, 2), lengths.shape[0])
