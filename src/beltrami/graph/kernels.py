"""Kernels between rows, and Nyström's approximation of them from a few landmarks.

Queries are rows in the form that ``cloud.as_queries`` and ``cloud.new_coordinates`` return.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.points import Points
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import check_choice, check_number
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.direct import all_eigenpairs

#: The name of a kernel, or a function of two rows.
KernelLike: TypeAlias = str | Callable[..., float]

KERNELS = ("linear", "rbf", "laplacian", "poly", "polynomial", "sigmoid", "cosine")
# The median distance among this many points is within a few percent of that among all.
_BANDWIDTH_SAMPLE = 500
# A kernel matrix's eigenvalues below this share of the largest are mostly rounding error.
_RANK = 1e-10


def dense(block: Data) -> Array:
    """``block`` as an array, whether or not it is sparse."""
    return np.asarray(block.toarray() if sp.issparse(block) else block)


def map_queries(
    cloud: Points, X_new: Data, work: Callable[[Data], Array], label: str | None = None
) -> Array:
    """``work`` on each tile of the points, or of the new rows, with the results stacked."""
    n, queries = cloud.queries(X_new)
    return np.concatenate(run_tiles(lambda a, b: work(queries(a, b)), n, cloud.tile, label))


@dataclass(frozen=True, eq=False)
class Kernel:
    """k(x, y), with scikit-learn's names and formulas.

    ``rbf`` is exp(−γ d²), with d in the cloud's metric. ``laplacian`` is exp(−γ d), where the
    Manhattan distance stands for the Euclidean. ``linear`` is x·y, ``poly`` (γ x·y + c)ᵖ,
    ``sigmoid`` tanh(γ x·y + c) and ``cosine`` x·y / |x||y|.
    """

    _saved: ClassVar[saved.Fields] = {
        "name": saved.TEXT,
        "gamma": saved.NUMBER,
        "degree": saved.NUMBER,
        "coef0": saved.NUMBER,
        "params": saved.Maybe(saved.Value(dict)),
    }

    name: KernelLike
    gamma: float = 1.0
    degree: float = 3.0
    coef0: float = 1.0
    params: dict[str, Any] | None = None

    @classmethod
    def of(
        cls,
        cloud: Points,
        name: KernelLike,
        gamma: float | None = None,
        degree: float = 3.0,
        coef0: float = 1.0,
        params: dict[str, Any] | None = None,
        seed: int = 0,
    ) -> Self:
        """Check the arguments, and choose ``gamma`` if it is None.

        ``rbf`` and ``laplacian`` then fall to 1/e at the median distance between points. The
        others take 1 / columns.
        """
        if not callable(name):
            check_choice("kernel", name, KERNELS)
        radial = name in ("rbf", "laplacian")
        if not (radial or cloud.has_coordinates):
            raise ValueError(f"kernel={name!r} needs rows, not distances. Use kernel='rbf'.")
        degree, coef0 = check_number("degree", degree), check_number("coef0", coef0, -np.inf)
        made = cls(name, 1 / cloud.n_columns, degree, coef0, params)
        if gamma is not None:
            return replace(made, gamma=check_number("gamma", gamma))
        if not radial:
            return made
        # Drawn by row number, so that the order in which points are stored does not matter.
        points = np.argsort(cloud.first)
        points = points[cloud.mass[points] > 0]
        points = points[sample(len(points), _BANDWIDTH_SAMPLE, seed)]
        spans = made._distances(cloud, cloud.as_queries(points), points) ** made._power
        spans = spans[(spans > 0) & np.isfinite(spans)]
        return replace(made, gamma=1 / float(np.median(spans)) if len(spans) else 1.0)

    @property
    def _power(self) -> int:
        """That of the distance in a radial kernel's exponent."""
        return 2 if self.name == "rbf" else 1

    def _distances(self, cloud: Points, queries: Data, points: Array) -> Array:
        """What a radial kernel decays with."""
        if self.name == "laplacian" and cloud.rule.is_euclidean:
            from sklearn.metrics.pairwise import manhattan_distances  # Slow to import.

            return np.asarray(manhattan_distances(queries, cloud.as_queries(points)))
        return cloud.measure(queries, points)

    def of_distances(self, distances: Array) -> Array:
        """The values of ``rbf`` or ``laplacian`` at these distances."""
        return np.asarray(np.exp(-self.gamma * distances**self._power))

    def __call__(self, cloud: Points, queries: Data, points: Array) -> Array:
        """k(query, point) for every query and each of ``points``, on this thread."""
        if self.name in ("rbf", "laplacian"):
            return self.of_distances(self._distances(cloud, queries, points))
        if self.name == "precomputed":  # The cloud's rows are those of the kernel matrix.
            return dense(queries[:, cloud.first[points]])
        rows = cloud.as_queries(points)
        if callable(self.name):
            left, right, params = dense(queries), dense(rows), self.params or {}
            values = np.array([[self.name(x, y, **params) for y in right] for x in left], float)
        else:
            values = dense(queries @ rows.T)
        if self.name == "cosine":
            lengths = np.outer(*(np.sqrt((x * x).sum(axis=1)) for x in (queries, rows)))
            values /= np.where(lengths > 0, lengths, 1)
        elif self.name == "sigmoid":
            values = np.tanh(self.gamma * values + self.coef0)
        elif self.name in ("poly", "polynomial"):
            with np.errstate(all="ignore"):
                values = (self.gamma * values + self.coef0) ** self.degree
        if not (np.abs(values) < 1e140).all():
            raise ValueError(
                f"kernel={self.name!r} gave a value that is NaN or too large. "
                "Rescale the data, or change the kernel's arguments."
            )
        return values

    def matrix(self, cloud: Points, points: Array, X_new: Data = None) -> Array:
        """k from every point, or every new row, to each of ``points``; on all threads."""
        n = cloud.n_points if X_new is None else np.shape(X_new)[0]
        what = f"A {n:,} × {len(points):,} kernel matrix"
        require_memory(16 * n * len(points), what, "Use n_landmarks='auto', or fewer landmarks.")
        return map_queries(cloud, X_new, lambda queries: self(cloud, queries, points))

    def among(self, cloud: Points, points: Array) -> Array:
        """The square matrix of k between ``points``; on all threads."""
        m = len(points)
        what = f"A {m:,} × {m:,} kernel matrix"
        require_memory(24 * m * m, what, "Use n_landmarks='auto', or fewer landmarks.")

        def rows(start: int, stop: int) -> Array:
            return self(cloud, cloud.as_queries(points[start:stop]), points)

        return np.concatenate(run_tiles(rows, m, cloud.tile))


def whitening(gram: Array) -> Array:
    """C with Cᵀ gram C = I, over the clearly positive eigenvalues of ``gram``, largest first."""
    values, vectors = (part[..., ::-1] for part in all_eigenpairs(gram))
    kept = values > _RANK * np.abs(values).max()
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))


@dataclass(frozen=True, eq=False)
class Nystrom:
    """Features φ(x) = k(x, landmarks) K^(−½), so that φ(x)·φ(y) ≈ k(x, y).

    K is the kernel among the landmarks. Equality holds if x or y is one (Williams and Seeger,
    2001). ``basis`` is K^(−½), less the directions in which K vanishes.
    """

    _saved: ClassVar[saved.Fields] = {
        "kernel": saved.Part(Kernel),
        "landmarks": saved.Integers("m", below="points"),
        "basis": saved.Numbers("m", "rank"),
    }

    kernel: Kernel
    landmarks: Array
    basis: Array

    @classmethod
    def of(cls, cloud: Points, kernel: Kernel, landmarks: Array) -> Self:
        return cls(kernel, landmarks, whitening(kernel.among(cloud, landmarks)))

    def features(self, cloud: Points, X_new: Data = None, mixing: Array | None = None) -> Array:
        """φ of every point or new row; or φ @ ``mixing``, without ever holding φ."""
        basis = self.basis if mixing is None else self.basis @ mixing
        return map_queries(cloud, X_new, lambda q: self.kernel(cloud, q, self.landmarks) @ basis)
