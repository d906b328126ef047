"""The points on a PyTorch device: exactly, and rounded for products that shortlist neighbours.

With x and y centred and scaled, the product of (x, −1) and (y, |y|²/2) is (|x|² − |x − y|²)/2, so
the highest products are the nearest points. Half-precision operands, summed in float32, run on a
GPU's tensor cores. No product here has float32 operands, so the TF32 setting has no effect.
"""

import copy
import math
import threading
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import torch

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.search.nearest import TIE
from beltrami.neighbors.spaces.dense import CLIP, DenseSpace, product_slack
from beltrami.runtime.arrays import Array
from beltrami.runtime.devices import free_bytes
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import checkpoint, run_tiles

Tensor: TypeAlias = Any

# The share of the free memory that the points may take. The rest is for the tiles.
_HELD = 0.6
# Numbers in a tile's largest tensor on a GPU: enough to hide the launches.
_CUDA_TILE = 2**28
# The same on a CPU: few enough to stay in the cache.
_CPU_TILE = 2**20
# Free bytes for each such number. A tile's tensors take about a quarter of that.
_TILE_BYTES = 128
# Numbers that a thread sends to the device at a time.
_UPLOAD = 2**21
# Half-precision rows are drawn in to this many typical lengths, so that their squares fit.
_RADIUS = 128.0
# Tensor cores run at full speed on matrices whose sides are multiples of this.
_ALIGN = 64
# Products are sifted in groups of this many, which balances the two selections of ``_highest``.
_GROUP = 32


@dataclass(frozen=True)
class Shortlists:
    """Each query's candidates with their exact raw distances, and how far the list is complete.

    ``last`` is the squared distance to the furthest candidate, by the product, and ``lengths`` is
    the query's length. Both are of rows times ``scale``, with ``width`` columns of type ``dtype``.
    """

    points: Array
    raw: Array
    last: Array
    lengths: Array
    scale: float
    width: int
    dtype: Any

    def hold_all_within(self, raw: Array, share: float) -> Array:
        """Whether no point that near was left out, if errors are this ``share`` of the worst."""
        number = torch.finfo(self.dtype)
        slack = product_slack(self.width) * (1 if self.dtype == torch.half else 2.0**-29)
        with np.errstate(over="ignore", invalid="ignore"):
            distance = np.sqrt(raw) * self.scale * (1 + 2 * TIE)
            # No such point is longer than this, and numbers under ``tiny`` round as that does.
            longest = self.lengths + distance + 2 * math.sqrt(self.width) * number.tiny
            rounding = share * number.eps / 2 * (self.lengths + longest)
            summing = share * (slack * (self.lengths**2 + longest**2) + number.eps * number.tiny)
            return np.asarray((distance + rounding) ** 2 + summing < self.last)


class DeviceRows:
    """The rounded points stay on the device if they fit, and then the exact ones too."""

    def __init__(self, space: DenseSpace, device: Any) -> None:
        self.space, self.device, free = space, device, free_bytes(device)
        n, self._width = len(space), space.rows.shape[1]
        self._padded = _aligned(self._width + 2)
        self._size = int(
            min(_CUDA_TILE if device.type == "cuda" else _CPU_TILE, free / _TILE_BYTES)
        )
        self._lock = threading.Lock()  # One tile on the device at a time bounds its memory.

        few = space.take(sample(n, 256, 0))
        centre = np.median(few, axis=0)
        self._scale = 1 / (float(np.median(np.linalg.norm(few - centre, axis=1))) or 1.0)
        self._centre = self._sent(centre)

        self._places = torch.arange(n, device=device)
        self._rounded = self._exact = None
        first, room = self._sent(space.read(np.arange(1))), _HELD * free / n - 2 * self._padded
        if room > first.nbytes:
            self._exact = self._uploaded(first.dtype)
        if room > 0:
            rounded = torch.empty((n, self._padded), dtype=torch.half, device=device)
            step = rows_per_tile(4 * self._padded, self._size)
            for start in range(0, n, step):
                part = self._operand(self._places[start : start + step], torch.half)
                rounded[start : start + step] = part
            self._rounded = rounded

    @property
    def resident(self) -> bool:
        """Whether products need no rows from the host."""
        return self._rounded is not None

    def reordered(self, space: DenseSpace) -> Self:
        """The same points, numbered as in ``space``."""
        point_of = np.empty(int(space.origin.max()) + 1, np.int64)
        point_of[self.space.origin] = np.arange(len(space))
        other = copy.copy(self)
        other.space, other._places = space, self._places[self._sent(point_of[space.origin])]
        return other

    def shortlists(
        self, queries: Array, among: Array | None, size: int, *, precise: bool
    ) -> Shortlists:
        """The ``size`` nearest points ``among`` these, or all, by float64 or half products.

        ``queries`` are rows, or the numbers of points.
        """
        dtype, given = torch.double if precise else torch.half, self._sent(queries)
        points = None if among is None else self._sent(among)
        with self._lock:
            if points is None:
                points = torch.arange(len(self.space), device=self.device)
            rows = given if queries.ndim == 2 else self._rows(given)
            left = self._scaled(rows, dtype)
            halves = left[:, self._width : self._width + 2]
            squares = 2 * halves.sum(1, dtype=torch.double)
            halves.fill_(-1)
            products, found = self._highest_among(left, points, size)
            last = squares - 2 * products.amin(1)
            raw = None if self._exact is None else self._distances(rows, found)
        # The wait is outside the lock, so that another thread can queue its tile meanwhile.
        found, last, lengths = (part.cpu().numpy() for part in (found.int(), last, squares.sqrt()))
        if raw is None:
            raw = self.space.pairs(
                queries if queries.ndim == 2 else self.space.read(queries), found
            )
        else:
            raw = raw.cpu().numpy()
        return Shortlists(found, raw, last, lengths, self._scale, self._width, dtype)

    def _sent(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(np.require(array, requirements=["C", "W"]))
        if self.device.type == "cuda":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor

    def _uploaded(self, dtype: Any) -> Tensor:
        rows = torch.empty((len(self.space), self._width), dtype=dtype, device=self.device)

        def send(start: int, stop: int) -> None:
            block = torch.from_numpy(self.space.read(np.arange(start, stop)))
            rows[start:stop] = block

        run_tiles(send, len(rows), rows_per_tile(self._width, _UPLOAD))
        return rows

    def _rows(self, points: Tensor) -> Tensor:
        if self._exact is None:
            return self._sent(self.space.read(points.cpu().numpy()))
        return self._exact.index_select(0, self._places.index_select(0, points))

    def _operand(self, points: Tensor, dtype: Any) -> Tensor:
        if self._rounded is None or dtype != torch.half:
            return self._scaled(self._rows(points), dtype)
        return self._rounded.index_select(0, self._places.index_select(0, points))

    def _scaled(self, rows: Tensor, dtype: Any) -> Tensor:
        """Each row, centred and scaled, then half its squared length as the sum of two numbers.

        Far rows are drawn in. That lengthens no distance, so no near point is lost by it.
        """
        moved = (rows - self._centre).mul_(self._scale).clamp_(-CLIP, CLIP)
        if dtype == torch.half:
            moved /= (torch.linalg.vector_norm(moved, dim=1, keepdim=True) / _RADIUS).clamp_(min=1)
        out = torch.zeros((len(rows), self._padded), dtype=dtype, device=self.device)
        out[:, : self._width] = moved
        half_square = torch.linalg.vector_norm(out, dim=1, dtype=torch.double).square_().div_(2)
        out[:, self._width] = half_square
        out[:, self._width + 1] = half_square - out[:, self._width]
        return out

    def _highest_among(self, left: Tensor, points: Tensor, size: int) -> tuple[Tensor, Tensor]:
        """Each query's highest products with ``points``, and those points."""
        most = self._size // (len(left) + self._padded)
        step = _aligned(len(points) / math.ceil(len(points) / max(most, 1)))
        best = []
        for part in points.split(step):
            filled = torch.nn.functional.pad(part, (0, _aligned(len(part)) - len(part)))
            products = _products(left, self._operand(filled, left.dtype))
            products[:, len(part) :] = -math.inf
            values, places = _highest(products, min(size, len(part)))
            best.append((values, part[places]))
            if len(best) == 2:
                values, found = (torch.cat(both, 1) for both in zip(*best, strict=True))
                values, places = values.topk(min(size, found.shape[1]), sorted=False)
                best = [(values, found.gather(1, places))]
            checkpoint()
        return best[0]

    def _distances(self, rows: Tensor, found: Tensor) -> Tensor:
        """Squared distances in float64, from each row to the points in its list."""
        step, parts = rows_per_tile(found.shape[1] * self._width, self._size), []
        for queries, lists in zip(rows.double().split(step), found.split(step), strict=True):
            gaps = self._rows(lists.flatten()).view(*lists.shape, -1) - queries[:, None]
            parts.append(torch.linalg.vector_norm(gaps, dim=2).square_())
        return torch.cat(parts)


def _aligned(count: float) -> int:
    return _ALIGN * math.ceil(count / _ALIGN)


def _products(left: Tensor, right: Tensor) -> Tensor:
    if left.is_cuda and left.dtype == torch.half:
        return torch.mm(left, right.T, out_dtype=torch.float32)
    return left.double() @ right.double().T


def _highest(products: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """``topk``, with one quick pass: the highest lie in the groups with the highest maxima."""
    n_groups = products.shape[1] // _GROUP
    if n_groups < 2 * size:
        values, places = products.topk(size, sorted=False)
        return values, places
    groups = products.view(-1, _GROUP, n_groups)
    chosen = groups.amax(1).topk(size, sorted=False).indices
    members = groups.gather(2, chosen[:, None].expand(-1, _GROUP, -1))
    values, places = members.flatten(1).topk(size, sorted=False)
    return values, places // size * n_groups + chosen.gather(1, places % size)
