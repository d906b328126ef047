"""Pieces from a list of edges."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from beltrami.geometry.signs import pieces_of


@pytest.mark.parametrize("n_edges", [0, 100, 250, 400, 2000])
def test_pieces_are_scipys(n_edges):
    left, right = np.random.default_rng(n_edges).integers(500, size=(2, n_edges))
    graph = sp.csr_array((np.ones(n_edges), (left, right)), (500, 500))
    assert pieces_of(500, left, right).tolist() == connected_components(graph, False)[1].tolist()
