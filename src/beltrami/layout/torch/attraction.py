"""The twin of ``terms.attraction.Attraction``."""

from typing import Any

import torch

from beltrami.layout.objective import Term
from beltrami.layout.terms.attraction import Attraction
from beltrami.layout.torch.edges import DeviceEdges
from beltrami.layout.torch.fields import Tensor


class DeviceAttraction(Term):
    def __init__(self, term: Attraction, device: Any) -> None:
        self._term, self._edges = term, DeviceEdges(term.edges, device)

    def value(self, positions: Tensor) -> Tensor:
        cost = torch.log1p if self._term.heavy else torch.clone
        return self._edges.energy(positions.T, cost) - self._term.entropy

    def gradient(self, positions: Tensor, step: int) -> Tensor:
        stiffness = _student if self._term.heavy else torch.ones_like
        return self._edges.pull(positions.T, stiffness).mul_(4).T


def _student(squares: Tensor) -> Tensor:
    return squares.add_(1).reciprocal_()
