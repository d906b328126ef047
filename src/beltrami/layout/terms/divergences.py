"""The objectives of t-SNE and SNE, and their gradients."""

import math

import numpy as np

from beltrami.layout.edges import TILE, Edges
from beltrami.layout.terms.attraction import attract, tension
from beltrami.layout.terms.repulsion import Repulsion
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import run_tiles

# Floors on SNE's Zᵢ. An approximate sum cannot resolve a smaller one beside the point's own term;
# the exact sum only has to stay inside float32.
_LEAST_APPROXIMATE, _LEAST_EXACT = 0.1, 1e-18


def _forces(
    edges: Edges, repulsion: Repulsion, positions: Array, charges: Array
) -> tuple[Array, Array, Array]:
    """The pull, potential and push. The repulsion's serial part runs as the pull's first tile."""
    n, pull = len(positions), np.empty_like(positions)
    if repulsion.exact:
        attract(edges, positions, float(repulsion.heavy), pull, 0, n)
        return pull, *repulsion.prepare(positions, charges)()
    fields = []

    def tile(start: int, stop: int) -> None:
        if start == 0:
            fields.append(repulsion.prepare(positions, charges))
        else:
            attract(edges, positions, float(repulsion.heavy), pull, start - TILE, stop - TILE)

    run_tiles(tile, n + TILE, TILE)
    return pull, *fields[0]()


class JointDivergence:
    """KL(P ‖ Q) with qᵢⱼ = wᵢⱼ / Z, wᵢⱼ = 1 / (1 + ‖yᵢ − yⱼ‖²) and Z = Σ wᵢⱼ.

    ``edges`` holds P, whose entropy is ``entropy``.
    """

    def __init__(self, edges: Edges, entropy: float, repulsion: Repulsion) -> None:
        self.edges, self.entropy, self.repulsion = edges, entropy, repulsion
        self._ones = np.ones(len(edges.units), np.float32)

    def value(self, positions: Array) -> float:
        potential, _ = self.repulsion.prepare(positions, self._ones)()
        log_z = math.log(potential.sum(dtype=np.float64))
        return tension(self.edges, positions, heavy=True) + log_z - self.entropy

    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array:
        """4 Σⱼ (exaggeration · pᵢⱼ − qᵢⱼ) wᵢⱼ (yᵢ − yⱼ)."""
        pull, potential, push = _forces(self.edges, self.repulsion, positions, self._ones)
        pull *= 4 * exaggeration
        push *= 4 / float(potential.sum())
        pull -= push
        return pull


class ConditionalDivergence:
    """Σᵢ KL(Pᵢ ‖ Qᵢ) with q(j|i) = wᵢⱼ / Zᵢ, wᵢⱼ = exp(−‖yᵢ − yⱼ‖²) and Zᵢ = Σⱼ wᵢⱼ.

    ``edges`` holds p(j|i) + p(i|j), and ``entropy`` is the sum of the entropies of the Pᵢ.
    ``masses`` is Σⱼ p(j|i): 1, or 0 for a point with no known neighbour.
    """

    def __init__(self, edges: Edges, entropy: float, masses: Array, repulsion: Repulsion) -> None:
        self.edges, self.entropy, self.masses, self.repulsion = edges, entropy, masses, repulsion
        self._ones = np.ones_like(masses)
        self._least = _LEAST_EXACT if repulsion.exact else _LEAST_APPROXIMATE

    def value(self, positions: Array) -> float:
        potential, _ = self.repulsion.prepare(positions, self._ones)()
        log_z = np.log(np.maximum(potential, self._least), dtype=np.float64)
        springs = tension(self.edges, positions, heavy=False) / 2
        return springs + float((self.masses * log_z).sum()) - self.entropy

    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array:
        """2 Σⱼ (exaggeration · (p(j|i) + p(i|j)) − q(j|i) − q(i|j)) (yᵢ − yⱼ)."""
        pull, potential, own_push = _forces(self.edges, self.repulsion, positions, self._ones)
        shares = self.masses / np.maximum(potential, self._least)
        _, others_push = self.repulsion.prepare(positions, shares)()
        gradient: Array = 2 * (exaggeration * pull - shares[:, None] * own_push - others_push)
        return gradient
