import numpy as np
from numpy.testing import assert_allclose

import beltrami as bt
from beltrami.graph.build import on_rows
from beltrami.graph.cuts import normalized_cut
from beltrami.graph.lumping import lumped


def test_the_lumped_graph_has_the_cuts_and_spectrum_of_the_graph_of_all_rows():
    rng = np.random.default_rng(0)
    graph, copies = bt.build_graph(rng.normal(size=(40, 2)), 5), rng.integers(1, 5, 40)
    inverse, labels = np.arange(40).repeat(copies), np.arange(40) % 3
    whole, small = bt.Graph(on_rows(graph.adjacency, inverse)), lumped(graph, copies.astype(float))
    assert_allclose(normalized_cut(small, labels, 3), normalized_cut(whole, labels[inverse], 3))
    values = [each.spectrum(4, "random_walk")[0] for each in (small, whole)]
    assert_allclose(*values, atol=1e-9)
