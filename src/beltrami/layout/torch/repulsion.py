"""The twin of ``terms.repulsion.JointRepulsion``."""

from typing import Any

import numpy as np
import torch

from beltrami.layout.objective import Term
from beltrami.layout.terms.grid import SPACING
from beltrami.layout.terms.repulsion import JointRepulsion
from beltrami.layout.torch.fields import Grid, Tensor, exact_repulsion, grid_nodes, tile_size
from beltrami.runtime.errors import warn

# The grid is sized at each refresh, for a map that may grow by this factor before the next.
_GROWTH = 1.15
# And by this length, since a small map grows fastest: when the exaggeration ends.
_ROOM = 16.0
# Up to this many points, all pairs stand in for a grid. It is an estimate, not a timing, of where
# the CPU's tree overtakes a GPU's n² sum.
_ALL_PAIRS_UP_TO = 20_000


class DeviceJointRepulsion(Term):
    """Sums on a grid, or over all pairs where that is quicker.

    A large map may be too wide for a grid, above all in three dimensions. The CPU's tree then
    sums the repulsion, with a warning, since every step has to wait for it.
    """

    def __init__(self, term: JointRepulsion, device: Any) -> None:
        self._term, self._device, self._size = term, device, tile_size(device)
        self._grid: Grid | None = None
        self._on_host = self._warned = False

    def refresh(self, positions: Tensor) -> None:
        if self._term.sums.exact:
            return
        n, d = positions.shape
        extent = float((positions.amax(0) - positions.amin(0)).max())
        nodes = grid_nodes((_GROWTH * extent + _ROOM) / SPACING, d, n, self._device)
        if nodes is None:
            self._grid = None
        elif self._grid is None or self._grid.nodes != nodes:
            self._grid = Grid(nodes, d, self._device, self._size)
        self._on_host = nodes is None and n > _ALL_PAIRS_UP_TO
        if self._on_host and not self._warned:
            self._warned = True
            warn(
                f"This map of {n:,} rows in {d} dimensions is too large for a grid on the device, "
                "so its repulsion is summed on the CPU, which is slower. Use n_components=2, or "
                "UMAP."
            )

    def value(self, positions: Tensor) -> Tensor:
        return self._sums(positions)[0].log()

    def gradient(self, positions: Tensor, step: int) -> Tensor:
        total, push = self._sums(positions)
        return push.mul_(-4 / total).T

    def _sums(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Z, and the (d, n) push."""
        if self._grid is not None:
            return self._grid.repulsion(positions.T)
        if not self._on_host:
            return exact_repulsion(positions.T, self._size)
        on_host = np.ascontiguousarray(positions.cpu().numpy())
        potential, push = self._term.sums.prepare(on_host, np.ones(len(on_host), np.float32))()
        total = positions.new_tensor(float(potential.sum()))
        return total, torch.from_numpy(push.T.copy()).to(self._device)
