"""Shortlists of near points from matrix products on a PyTorch device, with exact distances.

The product of (x, −1) and (y, |y|²/2) is (|x|² − |x − y|²)/2, so the highest products are the
nearest points. Half-precision operands, summed in float32, run on a GPU's tensor cores. No product
has float32 operands, so the caller's TF32 setting has no effect.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from beltrami.neighbors.input.checks import rows_per_tile
from beltrami.neighbors.search.nearest import TIE
from beltrami.neighbors.search.torch_rows import DeviceRows, Tensor, aligned
from beltrami.neighbors.spaces.dense import product_slack
from beltrami.runtime.arrays import Array
from beltrami.runtime.threads import checkpoint

# Products are sifted in groups of this many, which balances the two selections of ``_highest``.
_GROUP = 32
# The rounding of a sum in float64, against that in float32.
_DOUBLE_ROUNDING = 2.0**-29


@dataclass(frozen=True)
class Shortlists:
    """Each query's candidate ``points``, in no order, and their exact ``raw`` distances.

    ``last`` is the squared distance to the furthest candidate as the product gave it, and
    ``squares`` is the query's squared length. Both are of the ``rows``' operands of type ``dtype``.
    """

    rows: DeviceRows
    dtype: Any
    points: Array
    last: Array
    squares: Array
    raw: Array

    @classmethod
    def of(
        cls, rows: DeviceRows, queries: Array, among: Array | None, size: int, *, precise: bool
    ) -> Self:
        """The ``size`` nearest points ``among`` these, or of all, by float64 or half products.

        ``queries`` are rows, or the numbers of points.
        """
        dtype, are_rows = torch.double if precise else torch.half, queries.ndim == 2

        def work() -> list[Tensor]:
            given = rows.sent(queries)
            exact = given if are_rows else rows.exact(given)
            left = rows.as_operands(exact, dtype) if are_rows else rows.operands(given, dtype)
            half_squares = left[:, rows.width : rows.width + 2]
            squares = 2 * half_squares.sum(1, dtype=torch.double)
            half_squares.fill_(-1)
            products, found = _highest_among(rows, left, among, size)
            results = [found.int(), squares - 2 * products.amin(1), squares]
            return [*results, _distances(rows, exact, found)] if rows.holds_exact else results

        results = rows.run(work)
        if not rows.holds_exact:
            exact = queries if are_rows else rows.space.read(queries)
            results.append(rows.space.pairs(exact, results[0]))
        return cls(rows, dtype, *results)

    def hold_all_within(self, raw: Array, share: float) -> Array:
        """Whether no point that near was left out, if errors are this ``share`` of the worst."""
        number, width, length = torch.finfo(self.dtype), self.rows.width, np.sqrt(self.squares)
        slack = product_slack(width) * (1 if self.dtype == torch.half else _DOUBLE_ROUNDING)
        with np.errstate(over="ignore", invalid="ignore"):
            distance = np.sqrt(raw) * self.rows.scale * (1 + 2 * TIE)
            # No such point is longer than this, and numbers under ``tiny`` round as that does.
            longest = length + distance + 2 * math.sqrt(width) * number.tiny
            rounding = share * number.eps / 2 * (length + longest)
            summing = share * slack * (self.squares + longest**2) + number.eps * number.tiny
            return np.asarray((distance + rounding) ** 2 + summing < self.last)


def _highest_among(
    rows: DeviceRows, left: Tensor, among: Array | None, size: int
) -> tuple[Tensor, Tensor]:
    """Each query's highest products with these points, and the points that give them."""
    if among is None:
        points = torch.arange(len(rows.space), device=rows.device)
    else:
        points = rows.sent(among)
    n_parts = math.ceil(len(points) / rows_per_tile(sum(left.shape), rows.size))
    best, found = None, None
    for part in points.split(aligned(len(points) / n_parts)):
        filled = torch.nn.functional.pad(part, (0, aligned(len(part)) - len(part)))
        products = _products(left, rows.operands(filled, left.dtype))
        products[:, len(part) :] = -math.inf
        values, places = _highest(products, min(size, len(part)))
        del products  # Before the next is made.
        if best is None:
            best, found = values, part[places]
        else:
            values, found = torch.cat([best, values], 1), torch.cat([found, part[places]], 1)
            best, places = values.topk(min(size, values.shape[1]), sorted=False)
            found = found.gather(1, places)
        checkpoint()
    return best, found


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


def _distances(rows: DeviceRows, queries: Tensor, found: Tensor) -> Tensor:
    """Squared distances in float64, from each query to the points in its list."""
    step, parts = rows_per_tile(found.shape[1] * rows.width, rows.size), []
    for some, lists in zip(queries.double().split(step), found.split(step), strict=True):
        gaps = rows.exact(lists.flatten()).view(*lists.shape, -1) - some[:, None]
        parts.append(torch.linalg.vector_norm(gaps, dim=2).square_())
    return torch.cat(parts)
