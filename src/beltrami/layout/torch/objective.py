"""An objective on a PyTorch device, made of the twins of the CPU's terms.

Positions are (n, d) as on the CPU, but are stored an axis at a time, so ``positions.T`` is the
contiguous (d, n) tensor that the twins work on. A step only queues work, in tiles that fit the
device's memory, and gives the same bits every time.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from beltrami.layout.objective import Objective, Term
from beltrami.layout.terms.attraction import Attraction
from beltrami.layout.terms.cohesion import Cohesion
from beltrami.layout.terms.correlation import DistanceCorrelation
from beltrami.layout.terms.cross_entropy import CrossEntropy
from beltrami.layout.terms.repulsion import JointRepulsion
from beltrami.layout.torch.attraction import DeviceAttraction
from beltrami.layout.torch.correlation import DeviceDistanceCorrelation
from beltrami.layout.torch.cross_entropy import DeviceCrossEntropy
from beltrami.layout.torch.fields import Tensor
from beltrami.layout.torch.repulsion import DeviceJointRepulsion
from beltrami.runtime.arrays import Array

#: Each twin is made from its term and a device. An objective with any other term stays on the CPU.
TWINS: dict[type[Term], Callable[[Any, Any], Term]] = {
    Attraction: DeviceAttraction,
    Cohesion: lambda term, device: replace(term, pull=DeviceAttraction(term.pull, device)),
    JointRepulsion: DeviceJointRepulsion,
    CrossEntropy: DeviceCrossEntropy,
    DistanceCorrelation: DeviceDistanceCorrelation,
}


class DeviceObjective(Objective):
    def __init__(self, terms: Sequence[Term], device: Any) -> None:
        twins = [TWINS[type(term)](term, device) for term in terms]
        for twin, term in zip(twins, terms, strict=True):
            twin.weight, twin.lifetime = term.weight, term.lifetime
        super().__init__(twins)
        self._device = device

    def load(self, positions: Array, dtype: type) -> Tensor:
        return torch.from_numpy(np.array(positions.T, dtype, order="C")).to(self._device).T

    def read(self, positions: Tensor) -> Array:
        return super().read(positions.cpu().numpy())
