"""Barnes and Hut's sum of t-SNE's repulsion, with shapes that do not depend on the map.

The tree is a complete k-d tree, whose cell c has the halves 2c and 2c + 1. At every level each leaf
opens the same number of cells, those that it would lose most by merging, and the others act as one
point each. So a walk is a few operations on whole tensors, and never waits for the device.
"""

import math

import torch

from beltrami.layout.torch.fields import Tensor, squared_norms, tiles

# The most points in a leaf. Larger leaves mean fewer walks and more pairs summed directly.
_LEAF = 16
# Leaves that a leaf opens at an angle of 1. At t-SNE's 0.9 the push is then within 2%, as on a CPU.
_OPENED = 18
# Above the leaves this many times as many are opened, since each adds only one source.
_ABOVE = 2


def _shape(n: int, angle: float) -> tuple[int, int, int]:
    """The levels below the root, the points in a leaf, and the leaves that each opens."""
    levels = max(0, math.ceil(math.log2(n / _LEAF)))
    opened = math.ceil(_OPENED / max(angle**2, _OPENED / 2**levels))
    return levels, math.ceil(n / 2**levels), opened


def sources_per_point(n: int, angle: float) -> float:
    """About how many cells and points act on each point."""
    levels, leaf, opened = _shape(n, angle)
    return opened * (leaf + _ABOVE * max(0, levels + 1 - math.log2(_ABOVE * opened)))


class Tree:
    """The cells of (d, n) positions, and those that act on each leaf. It suits nearby maps too."""

    def __init__(self, positions: Tensor, angle: float, size: int) -> None:
        n, device = positions.shape[1], positions.device
        self._levels, leaf, opened = _shape(n, angle)
        n_leaves = 2**self._levels
        # Copies of some points, without charge, fill the leaves.
        spare = torch.arange(leaf * n_leaves - n, device=device)
        members = torch.cat([torch.arange(n, device=device), spare * (n // max(len(spare), 1))])
        order, widths = _split(positions.index_select(1, members), self._levels)
        self._members, self._charges = members[order], (order < n).float().view(n_leaves, leaf)
        self._places = order.argsort()[:n]

        points, cells = self._summaries(positions)
        walks = [
            self._walk(points[:-1, tile], tile, cells[:-1], widths, opened)
            for tile in tiles(n_leaves, 2 * len(positions) * leaf * _ABOVE * opened, size)
        ]
        self._far, self._near = (torch.cat(lists) for lists in zip(*walks, strict=True))
        n_sources = self._far.shape[1] + leaf * self._near.shape[1]
        self._tiles = list(tiles(n_leaves, len(positions) * leaf * n_sources, size))

    def _summaries(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """(d + 1, leaves, leaf) points and (d + 1, cells) centres, each with its charge last."""
        d = len(positions)
        places = positions.index_select(1, self._members).view(d, *self._charges.shape)
        sums = [torch.cat([places * self._charges, self._charges[None]]).sum(2)]
        for _ in range(self._levels):
            sums.append(sums[-1].view(d + 1, -1, 2).sum(2))
        cells = torch.cat([sums[-1], *reversed(sums)], 1)  # There is no cell 0.
        cells[:d] /= cells[d].clamp(min=1)
        return torch.cat([places, self._charges[None]]), cells

    def _walk(
        self, places: Tensor, leaves: slice, centres: Tensor, widths: Tensor, opened: int
    ) -> tuple[Tensor, Tensor]:
        """For each of ``leaves``: the cells that act as one point, and the leaves that do not."""
        device, n_leaves = places.device, 2**self._levels
        own = torch.arange(leaves.start, leaves.stop, device=device)[:, None] + n_leaves
        top = min(max(self._levels - 1, 0), int(math.log2(_ABOVE * opened)))
        near = torch.arange(2**top, 2 ** (top + 1), device=device).expand(len(own), -1)
        far = [near[:, :0]]
        for level in range(top + 1, self._levels + 1):
            halves = torch.cat([2 * near, 2 * near + 1], 1)
            # From the leaf's nearest point, not its box: a leaf may straddle a gap in the map.
            apart = squared_norms(places[..., None] - centres[:, halves][:, :, None], 1).amin(1)
            # To take a cell as one point changes the potential by about width² / distance³.
            errors = widths[halves].square_().mul_(apart.pow_(-1.5))
            errors.masked_fill_(halves == own >> (self._levels - level), math.inf)
            halves = halves.gather(1, errors.argsort(dim=1, descending=True, stable=True))
            count = opened if level == self._levels else _ABOVE * opened
            near = halves[:, :count]
            far.append(halves[:, count:])
        return torch.cat(far, 1), near - n_leaves

    def repulsion(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Z and the push."""
        d, n = positions.shape
        points, cells = self._summaries(positions)
        sums = torch.empty_like(points)
        for tile in self._tiles:
            far, near = cells[:, self._far[tile]], points[:, self._near[tile]]
            sources = torch.cat([far, near.flatten(2)], 2)[:, :, None]
            gaps = points[:d, tile, :, None] - sources[:d]
            closeness = squared_norms(gaps, 1).reciprocal_()
            weights = closeness * sources[d]
            sums[d, tile] = weights.sum(2)
            sums[:d, tile] = gaps.mul_(weights.mul_(closeness)).sum(3)
        sums = sums.view(d + 1, -1).index_select(1, self._places)
        # Each point's sum holds its own term, which is 1.
        return (sums[d].sum(dtype=torch.float64) - n).float(), sums[:d]


def _split(places: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    """Halve each cell across its widest axis. Returns the points' order and the cells' widths."""
    d, n = places.shape
    order, widths = torch.arange(n, device=places.device), [places.new_zeros(1)]
    for level in range(levels + 1):
        cells = places.index_select(1, order).view(d, 2**level, -1)
        width, axis = (cells.amax(2) - cells.amin(2)).max(0)
        widths.append(width)
        if level < levels:
            along = cells.take_along_dim(axis[None, :, None], 0)[0]
            order = order.view_as(along).gather(1, along.argsort(dim=1, stable=True)).view(-1)
    return order, torch.cat(widths)
