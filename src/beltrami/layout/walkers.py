"""Positions on their way down an objective. A schedule steps them, on the CPU or on a device."""

from typing import Protocol

import numpy as np

from beltrami.layout.optimizers import GAINS, LONGEST_MOVE, MEMORIES, Adam, Momentum
from beltrami.layout.terms.cross_entropy import SOFTENING, STRONGEST, CrossEntropy
from beltrami.layout.terms.divergences import ConditionalDivergence, JointDivergence
from beltrami.layout.terms.grid import STEP
from beltrami.runtime.arrays import Array
from beltrami.runtime.devices import torch_device

Divergence = JointDivergence | ConditionalDivergence


class Descent(Protocol):
    """Follows the gradient of a divergence, with momentum."""

    def start(self, positions: Array) -> None: ...

    def step(self, exaggeration: float, rate: float, momentum: float) -> None: ...

    def positions(self) -> Array: ...

    def value(self) -> float: ...

    def gradient_norm(self) -> float: ...


class Annealing(Protocol):
    """Follows the noisy gradient of the cross-entropy, by Adam's rule."""

    def step(self, number: int, stride: float, share: float) -> None: ...

    def positions(self) -> Array: ...


class _Descent:
    def __init__(self, divergence: Divergence) -> None:
        self._divergence = divergence

    def start(self, positions: Array) -> None:
        self._positions = np.array(positions, np.float32, order="C")
        self._optimizer = Momentum(self._positions)

    def step(self, exaggeration: float, rate: float, momentum: float) -> None:
        self._gradient = self._divergence.gradient(self._positions, exaggeration)
        self._optimizer.step(self._gradient, rate, momentum)

    def positions(self) -> Array:
        return self._positions.astype(np.float64)

    def value(self) -> float:
        return self._divergence.value(self._positions)

    def gradient_norm(self) -> float:
        return float(np.linalg.norm(self._gradient))


class _Annealing:
    def __init__(self, objective: CrossEntropy, positions: Array) -> None:
        self._objective, self._positions = objective, np.array(positions, np.float32, order="C")
        self._optimizer = Adam(self._positions)

    def step(self, number: int, stride: float, share: float) -> None:
        self._optimizer.step(self._objective.gradient(self._positions, number, share), stride)

    def positions(self) -> Array:
        return self._positions.astype(np.float64)


def descent(divergence: Divergence) -> Descent:
    """On the active backend. SNE has no PyTorch version."""
    device = torch_device()
    if device is None or isinstance(divergence, ConditionalDivergence):
        return _Descent(divergence)
    from beltrami.layout.torch.layouts import DeviceEdges, TsneDescent

    spacing = None if divergence.repulsion.exact else STEP[True]
    edges = DeviceEdges(*divergence.edges.packed, divergence.edges.degrees, device)
    return TsneDescent(edges, divergence.entropy, spacing, GAINS, LONGEST_MOVE)


def annealing(objective: CrossEntropy, positions: Array) -> Annealing:
    """On the active backend."""
    device = torch_device()
    if device is None:
        return _Annealing(objective, positions)
    from beltrami.layout.torch.layouts import DeviceEdges, UmapAnnealing

    edges = DeviceEdges(*objective.edges.packed, objective.edges.degrees, device)
    forces = objective.a, objective.b, objective.repulsion, SOFTENING, STRONGEST
    return UmapAnnealing(edges, positions, forces, MEMORIES, objective.seed)
