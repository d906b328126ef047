"""Lets coordinates diffuse over the graph, so that a layout starts with neighbours together.

A projection folds far parts of the data onto each other, and a layout that starts there tears
them apart. Diffusion moves the projection toward the graph's eigenvectors, at a small part of
their cost, and stops before it has forgotten the large distances.
"""

import numpy as np

from beltrami.layout.attraction import attract
from beltrami.layout.edges import TILE, Edges
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

# With momentum 1 − _DAMPING / steps, the diffusion time grows as the square of the steps.
_DAMPING, _RATE = 8, 1.5
# The steps are this over the root of the Rayleigh quotient. More make clusters collapse.
_STEPS_PER_ROOT = 7
# Fewer steps are unstable at this rate. The most unroll a Swiss roll of a few thousand points.
_FEWEST, _MOST = 20, 200
# Points × steps allowed: about a twentieth of the work of a layout.
_BUDGET = 1_500_000


def smoothed(edges: Edges, coordinates: Array) -> Array:
    """Heavy-ball steps of dy/dt = −D⁻¹Ly, from coordinates that are centred in each piece."""
    positions = np.array(coordinates, np.float32, order="C")
    pull, velocity, n = np.empty_like(positions), np.zeros_like(positions), len(positions)
    degrees = np.repeat(np.maximum(edges.degrees, 1e-30), positions.shape[1]).reshape(n, -1)

    def measure() -> None:
        run_tiles(lambda a, b: attract(edges, positions, 0.0, pull, a, b), n, 4 * TILE)

    measure()
    energy, mass = np.sum(positions * pull), np.sum(degrees * positions**2)
    wanted = _STEPS_PER_ROOT * np.sqrt(mass / energy) if energy > 0 else 0
    steps = int(max(_FEWEST, min(wanted, _MOST, _BUDGET / n)))
    for _ in range(steps):
        velocity *= 1 - _DAMPING / steps
        velocity -= _RATE * pull / degrees
        positions += velocity
        measure()
    return positions.astype(np.float64)
