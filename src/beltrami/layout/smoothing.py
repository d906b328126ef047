"""Lets coordinates diffuse over the graph, so that a layout starts with neighbours together.

A projection folds far parts of the data onto each other, and a layout that starts there tears
them apart. Diffusion moves the projection toward the graph's eigenvectors, at a small part of
their cost, and stops before it has forgotten the large distances.
"""

import numpy as np

from beltrami.layout.edges import Edges
from beltrami.layout.terms.attraction import spring_pull
from beltrami.runtime.arrays import Array

# With momentum 1 − _DAMPING / steps, the diffusion time grows as the square of the steps.
_DAMPING = 8
# A step's length, where 1 takes a point to its neighbours' mean. It is stable under 1 + momentum.
_RATE = 1.5
# The steps are this over the root of the Rayleigh quotient. More make clusters collapse.
_STEPS_PER_ROOT = 7
# The steps of a short diffusion. Fewer leave too little momentum to be stable at this rate.
_FEWEST = 20
# The steps of the longest, which unroll a Swiss roll of a few thousand points.
_MOST = 200
# Points × steps allowed: about a twentieth of the work of a layout.
_BUDGET = 1_500_000
# A long diffusion has unrolled something if a short one explains less of it than this. Rolls give
# 0.1 to 0.6; clusters and skeletons give 0.95, and a long one only shrinks their limbs.
_EXPLAINED = 0.75


def smoothed(edges: Edges, coordinates: Array) -> Array:
    """A short diffusion of coordinates that are centred in each piece, or a long one if needed."""
    positions = np.array(coordinates, np.float32, order="C")
    energy = np.sum(positions * spring_pull(edges, positions))
    mass = np.sum(edges.degrees[:, None] * positions**2)
    wanted = _STEPS_PER_ROOT * np.sqrt(mass / energy) if energy > 0 else 0
    steps = int(min(wanted, _MOST, _BUDGET / len(positions)))
    short = _diffused(edges, positions, _FEWEST)
    if steps <= _FEWEST:
        return short
    long = _diffused(edges, positions, steps)
    explained = short @ np.linalg.lstsq(short, long)[0]
    return short if np.sum(explained**2) >= _EXPLAINED * np.sum(long**2) else long


def _diffused(edges: Edges, start: Array, steps: int) -> Array:
    """Heavy-ball steps of dy/dt = −D⁻¹Ly. The result is centred."""
    positions, velocity = start.copy(), np.zeros_like(start)
    rates = np.repeat(_RATE / np.maximum(edges.degrees, 1e-30), start.shape[1]).reshape(start.shape)
    for _ in range(steps):
        velocity *= 1 - _DAMPING / steps
        velocity -= rates * spring_pull(edges, positions)
        positions += velocity
    return np.asarray(positions - positions.mean(axis=0, dtype=np.float64))
