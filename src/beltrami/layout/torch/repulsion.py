"""The twin of ``terms.repulsion.JointRepulsion``."""

from typing import Any

from beltrami.layout.objective import Term
from beltrami.layout.terms.grid import SPACING
from beltrami.layout.terms.repulsion import JointRepulsion
from beltrami.layout.torch.fields import Grid, Tensor, exact_repulsion, grid_nodes, tile_size
from beltrami.layout.torch.tree import Tree, sources_per_point

# The grid is sized at each refresh, for a map that may grow by this factor before the next.
_GROWTH = 1.15
# And by this length, since a small map grows fastest: when the exaggeration ends.
_ROOM = 16.0
# About this many pairs can be summed directly in the time that one node of a padded grid takes.
_PAIRS_PER_NODE = 2
# Sums that one tree serves. It takes as long to build as a few sums do, and points move little.
_SUMS_PER_TREE = 5


class DeviceJointRepulsion(Term):
    """Sums over all pairs where the CPU does; else on a grid or a tree, whichever is quicker."""

    def __init__(self, term: JointRepulsion, device: Any) -> None:
        self._term, self._device, self._size = term, device, tile_size(device)
        self._grid: Grid | None = None
        self._tree: Tree | None = None
        self._uses = 0

    def refresh(self, positions: Tensor) -> None:
        self._tree = None
        if self._term.sums.exact or self._term.method == "barnes_hut":
            return
        n, d = positions.shape
        extent = float((positions.amax(0) - positions.amin(0)).max())
        most = n * sources_per_point(n, self._term.angle) / _PAIRS_PER_NODE
        nodes = grid_nodes((_GROWTH * extent + _ROOM) / SPACING, d, most, self._device)
        if nodes is None:
            self._grid = None
        elif self._grid is None or self._grid.nodes != nodes:
            self._grid = Grid(nodes, d, self._device, self._size)

    def value(self, positions: Tensor) -> Tensor:
        return self._sums(positions.T)[0].log()

    def gradient(self, positions: Tensor, step: int) -> Tensor:
        if self._uses == _SUMS_PER_TREE:
            self._tree = None
        total, push = self._sums(positions.T)
        self._uses += 1
        return push.mul_(-4 / total).T

    def _sums(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Z, and the (d, n) push."""
        if self._term.sums.exact:
            return exact_repulsion(positions, self._size)
        if self._grid is not None:
            return self._grid.repulsion(positions)
        if self._tree is None:
            self._tree, self._uses = Tree(positions, self._term.angle, self._size), 0
        return self._tree.repulsion(positions)
