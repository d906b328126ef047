"""New rows on the manifold of the fitted ones."""

from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import depth_first_order, minimum_spanning_tree
from sklearn.utils.validation import check_array, check_is_fitted

from beltrami.base.estimator import Estimator
from beltrami.base.principal_components import principal_components
from beltrami.geometry.charts import Charts, monomials, powers
from beltrami.geometry.signs import pieces_of
from beltrami.geometry.transport import Transport
from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_count
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import run_tiles

# The noise has as many dimensions as this many principal components.
_LATENT = 4
# Sites of the transport, each the mean of a stretch of rows. Its work grows as their square.
_SITES = 256
# A point's spacing is its distance to this neighbour, so a mode of one more row has its own.
_SPACING_RANK = 3
# Two points are across a gap if they are this many times the smaller of their spacings apart.
_GAP = 2.5
# A new row lies in a triangle: a point and this many of its neighbours.
_PARTNERS = 2
# The shares of the corners are Dirichlet with this parameter, under which few lie at a corner.
_CONCENTRATION = 2.0
# Bending is fitted to this many points for each term of a quadric.
_POINTS_PER_TERM = 3
# Points in that patch, at most. Noise that needs more is larger than a triangle's sag.
_LARGEST = 64
# With more dimensions than this, a quadric has too many terms for such a patch.
_MOST_DIMENSIONS = 5
# Keeps that fit finite where a patch lies along a few lines. Its coordinates are about 1.
_RIDGE = 1e-3
# New rows made at a time.
_TILE = 512


def _route(cloud: Points, k: int) -> Array:
    """The points in the order of a walk around their shortest spanning trees.

    A mode is a branch of such a tree, so it is one stretch of the walk, or a few.
    """
    n, forest = cloud.n_points, minimum_spanning_tree(cloud.edges(k) / cloud.spacing).tocoo()
    roots = np.unique(pieces_of(n, forest.row, forest.col), return_index=True)[1]
    ends = np.append(forest.row, roots[:-1]), np.append(forest.col, roots[1:])
    tree = sp.csr_array((np.ones(n - 1), np.array(ends, np.int32)), (n, n))
    return np.asarray(depth_first_order(tree, 0, directed=False, return_predecessors=False))


def _sites(places: Array, mass: Array) -> Array:
    """The mean place in each of ``_SITES`` stretches of equal mass."""
    ends = np.append(0, np.cumsum(mass))
    cuts = np.linspace(0, ends[-1], _SITES + 1)
    sums = [np.interp(cuts, ends, np.append(0, np.cumsum(mass * axis))) for axis in places.T]
    return np.asarray(np.diff(sums).T * (_SITES / ends[-1]))


def _balanced(shares: Array, rng: np.random.Generator) -> Array:
    """Uniform draws, moved in order until each of as many equal strata has one.

    Every stretch then gets its share to within two draws. The moves shrink as 1/√draws.
    """
    ranks = np.argsort(np.argsort(shares, kind="stable"))
    return np.asarray((ranks + rng.random(len(ranks))) / len(ranks))


def _triangle_shares(cloud: Points, centres: Array, k: int, rng: np.random.Generator) -> Array:
    """(len(centres), 1 + k) the shares of each centre and its neighbours in a new row."""
    indices, lengths = cloud.nearest(k)
    spacing = lengths[:, :_SPACING_RANK].max(axis=1)
    indices, lengths, rows = indices[centres], lengths[centres], np.arange(len(centres))
    limits = _GAP * np.minimum(spacing[centres, None], spacing[indices])
    within = lengths <= limits
    if not cloud.has_unit_mass:
        within &= cloud.mass[indices] > 0
    order = np.argsort(rng.random(lengths.shape) - within, axis=1)
    # The centre has the largest share, so that its mass stays near it.
    draws = np.sort(rng.dirichlet([_CONCENTRATION] * (1 + _PARTNERS), len(centres)), axis=1)
    shares = np.zeros((len(centres), 1 + lengths.shape[1]))
    for partner in range(_PARTNERS):
        slot = order[rows, partner % np.maximum(within.sum(axis=1), 1)]
        # A row that stands alone moves only as far as its neighbours lie apart.
        reach = np.minimum(limits[rows, slot] / lengths[rows, slot], 1)
        shares[rows, 1 + slot] += draws[:, partner] * reach
    shares[:, 0] = 1 - shares.sum(axis=1)
    return shares


def _bent(shares: Array, places: Array) -> Array:
    """Shares of a patch that lift a mix of its points from their chord onto the manifold.

    With x ≈ q(u) a quadric over the tangent ``places``, the sag is q(Σ wu) − Σ w q(u). The fit of
    q is linear in the points, so the sag is a mix of them too.
    """
    places = places / np.sqrt(np.mean(places**2, axis=(1, 2), keepdims=True))
    design, mix = monomials(places, 2), shares[:, None]
    sag = monomials(mix @ places, 2) - mix @ design
    normal = design.mT @ design + _RIDGE * np.eye(design.shape[2])
    return np.asarray(shares + (design @ np.linalg.solve(normal, sag.mT))[..., 0])


class ManifoldSampler(Estimator):
    """Makes new rows on the manifold of the fitted ones, losing no mode and filling no gap.

    Normal noise is carried to the fitted rows' principal coordinates by semi-discrete optimal
    transport, so each row and each mode has its share. The new row is then drawn from a triangle of
    the row reached and two neighbours, never across a gap (after An, Guo, Lei, Luo, Yau and Gu,
    2020), and lifted from the triangle onto the curved manifold. New rows are mixes of a few real
    ones, so they do not hide them.

    Args:
        n_neighbors: How many of a row's nearest it may be mixed with.
        random_state: Seeds the search, and ``sample`` where that is given no seed of its own.

    Attributes:
        dimension_: The dimension of the manifold. It is 0 where that is unclear or above 5, and
            then the triangles stay flat.
        n_noise_: The columns of the noise that ``from_noise`` takes: 4, or as many as the rows.

    Examples:
        >>> angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 200)
        >>> new = ManifoldSampler().fit(np.column_stack([np.cos(angle), np.sin(angle)])).sample(3)
        >>> np.linalg.norm(new, axis=1).round(3)
        array([1., 1., 1.])
    """

    _saved: ClassVar[saved.Fields] = {
        "dimension_": saved.AtMost(_MOST_DIMENSIONS),
        "route_": saved.Integers("points", below="points"),
        "transport_": saved.Part(Transport),
    }

    metric = "euclidean"  # Rows are mixed along straight lines.

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: Any = None,
    ) -> None:
        self.n_neighbors, self.random_state = n_neighbors, random_state
        self.n_jobs, self.backend, self.device = n_jobs, backend, device

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Fit to rows, or a ``Neighbors``. A weight of 3 acts like three copies of a row."""
        with self._running():
            cloud = self._take(X, check_count("n_neighbors", self.n_neighbors))
            if cloud.metric != "euclidean":
                raise ValueError(
                    f"New rows are mixed along straight lines, and these neighbours were found "
                    f"with metric={cloud.metric!r}. Pass the rows themselves."
                )
            self.cloud_ = cloud = cloud.weighted(sample_weight)
            self.route_ = _route(cloud, self.n_neighbors)
            places = principal_components(cloud, min(_LATENT, cloud.width), self.seed_)
            sites = _sites(places[self.route_], cloud.mass[self.route_])
            self.transport_ = Transport.to(sites, self.seed_)
            scale = Charts.of(cloud, cloud.n_points, self.seed_).flat_scale(_LARGEST)
            self.dimension_ = scale[0] if scale and scale[0] <= _MOST_DIMENSIONS else 0
        return self

    @property
    def n_noise_(self) -> int:
        return int(self.transport_.sites.shape[1])

    def sample(self, n_samples: int = 1, random_state: RandomState = None) -> Array:
        """(n_samples, columns) new rows, in random order. The same seed gives the same rows."""
        count = check_count("n_samples", n_samples)
        rng = self._generator(count, random_state)
        return self._rows(rng.normal(size=(count, self.n_noise_)), rng, balance=True)

    def from_noise(self, noise: Data, random_state: RandomState = None) -> Array:
        """A new row for each row of (n, ``n_noise_``) standard normal noise.

        Column j leads along the data's j-th principal axis, and near noise gives near rows except
        across a gap. The seed chooses among the rows that lie together on those axes.
        """
        noise = check_array(noise, dtype=np.float64, input_name="noise")
        rng = self._generator(len(noise), random_state)
        if noise.shape[1] != self.n_noise_:
            raise ValueError(f"The noise needs {self.n_noise_} columns, not {noise.shape[1]}.")
        return self._rows(noise, rng, balance=False)

    def _generator(self, count: int, random_state: RandomState) -> np.random.Generator:
        """The random numbers for so many new rows, if there is room for those."""
        check_is_fitted(self)
        size = 8 * count * (self.cloud_.width + 8 * self._patch_size(self.dimension_))
        require_memory(size, f"A sample of {count:,} rows", "Draw fewer at a time.")
        return np.random.default_rng(self.seed_ if random_state is None else as_seed(random_state))

    def _rows(self, noise: Array, rng: np.random.Generator, balance: bool) -> Array:
        count, cloud, size = len(noise), self.cloud_, self._patch_size(self.dimension_)
        with self._running():
            along = self.transport_.places(noise, rng.random(count)) / len(self.transport_.sites)
            along = _balanced(along, rng) if balance else np.clip(along, 1e-300, 1)
            ends = np.cumsum(cloud.mass[self.route_])
            centres = self.route_[np.searchsorted(ends, along * ends[-1])]
            shares = _triangle_shares(cloud, centres, self.n_neighbors, rng)
            neighbors, charts = cloud.nearest(size - 1)[0], Charts.of(cloud, cloud.n_points, 0)
            out = np.empty((count, cloud.width))

            def mix(start: int, stop: int) -> None:
                patches = np.column_stack([centres[start:stop], neighbors[centres[start:stop]]])
                weights = np.zeros(patches.shape)
                weights[:, : shares.shape[1]] = shares[start:stop]
                if 0 < self.dimension_ < cloud.width:
                    weights = _bent(weights, charts.tangent_places(patches, self.dimension_))
                weights[:, 0] += 1 - weights.sum(axis=1)  # Or the origin would matter.
                points, slots = np.unique(patches, return_inverse=True)
                starts = np.arange(0, patches.size + 1, patches.shape[1])
                mixing = sp.csr_array((weights.ravel(), slots.ravel(), starts))
                rows = mixing @ cloud.coordinates(points)
                out[start:stop] = rows.toarray() if sp.issparse(rows) else rows

            run_tiles(mix, count, _TILE, "Sampling")
        return out

    def _patch_size(self, dimension: int) -> int:
        return max(1 + self.n_neighbors, _POINTS_PER_TERM * len(powers(dimension, 2)))
