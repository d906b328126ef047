"""Evens out a random walk on an unevenly sampled surface."""

import numpy as np

from beltrami.graph.graph import Graph
from beltrami.runtime.arrays import Array

# Steps count as lying between these quantiles. Otherwise a walk would linger so long in a sparse
# tail that the tail took a coordinate for itself.
_USUAL_STEPS = (0.02, 0.98)
# For the same reason, they count as within this factor of their median.
_MOST_HELD = 4.0
# A smaller piece is only a few steps across.
_FEWEST_POINTS = 50
# About this many steps give the quantiles.
_SAMPLE = 10_000


def pacing_loops(graph: Graph, squares: Array) -> Array:
    """Loops that hold a walk back where its steps are long, so that it spreads at one pace.

    ``squares`` is the squared length of each point's steps, up to a factor. On a surface, a graph
    with these loops has the spectrum of the surface itself, however unevenly that was sampled.
    """
    waits = np.zeros(len(graph))
    for nodes in graph.pieces():
        if len(nodes) < _FEWEST_POINTS:
            break  # The rest are smaller still.
        own = squares[nodes]
        some = own[:: 1 + len(own) // _SAMPLE]
        (low, high), middle = np.quantile(some, _USUAL_STEPS), np.median(some)
        low, high = max(low, middle / _MOST_HELD), min(high, middle * _MOST_HELD)
        if low > 0:
            waits[nodes] = np.clip(own, low, high) / low - 1
    return np.asarray(waits * graph.degrees)
