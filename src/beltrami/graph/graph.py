"""A weighted undirected graph, its Laplacians and their spectra."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from beltrami.graph.adjacency import as_adjacency, label_components, members, scaled, without_loops
from beltrami.graph.heat import heat_flow
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data, Sparse
from beltrami.runtime.errors import check_choice, check_count, check_number
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import threads
from beltrami.solvers.eigen import fix_signs, smallest_eigenpairs
from beltrami.solvers.products import Operator, multiply

KINDS = ("unnormalized", "symmetric", "random_walk")

#: Finds so many of the smallest eigenvalues above zero, and their eigenvectors.
Solve = Callable[[int], tuple[Array, Array]]


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Nodes joined by weights W, with degrees D = diag(W1).

    ``kind`` picks a Laplacian: ``unnormalized`` is L = D − W, ``symmetric`` is D^-½ L D^-½ and
    ``random_walk`` is D⁻¹L. A node with no edges has a zero row in each.

    Args:
        adjacency: A square matrix of weights, dense or sparse, none negative. It is copied as CSR.
            If it is not symmetric it is averaged with its transpose, with a warning.

    Examples:
        >>> triangle = Graph([[0, 1, 1], [1, 0, 1], [1, 1, 0]])
        >>> triangle.spectrum(3)[0].round(6)
        array([0., 3., 3.])
    """

    _saved: ClassVar[saved.Fields] = {"adjacency": saved.Edges("points")}

    adjacency: Sparse

    def __post_init__(self) -> None:
        object.__setattr__(self, "adjacency", as_adjacency(self.adjacency))

    @classmethod
    def trusted(cls, adjacency: Sparse) -> Self:
        """Wrap, unchecked, a symmetric float64 CSR matrix whose stored weights are positive."""
        graph = object.__new__(cls)
        object.__setattr__(graph, "adjacency", adjacency)
        return graph

    @classmethod
    def _restored(cls, adjacency: Sparse) -> Self:
        # Unlike the constructor, this keeps the order of the edges, and so the rounding of sums.
        return cls.trusted(adjacency.astype(np.float64, copy=False))

    def __len__(self) -> int:
        return int(self.adjacency.shape[0])

    def __repr__(self) -> str:
        edges = (self.adjacency.nnz + np.count_nonzero(self.adjacency.diagonal())) // 2
        return f"Graph({len(self):,} nodes, {edges:,} edges, n_components={self.n_components:,})"

    @cached_property
    def degrees(self) -> Array:
        """Each node's total weight."""
        return np.asarray(self.adjacency @ np.ones(len(self)))

    @cached_property
    def component_labels(self) -> Array:
        """Each node's connected piece. Pieces are numbered by size, the largest first."""
        return label_components(self.adjacency)

    @property
    def n_components(self) -> int:
        """The number of connected pieces."""
        return int(self.component_labels.max()) + 1

    def pieces(self) -> list[Array]:
        """The nodes of each piece, in order."""
        return members(self.component_labels)

    def subgraph(self, nodes: Array) -> Self:
        """The graph among these nodes alone, in this order."""
        if np.array_equal(nodes, np.arange(len(self))):
            return self
        return self.trusted(self.adjacency[nodes][:, nodes])

    def with_loops(self, loops: Array) -> Self:
        """The graph with these weights added from each node to itself."""
        return self.trusted(self.adjacency + sp.diags_array(loops))

    def density_normalized(self, alpha: float) -> Self:
        """The graph with weights wᵢⱼ / (dᵢdⱼ)^α. α = 1 divides out the density of the sampling."""
        factors = self._degree_power(-alpha)
        return self.trusted(scaled(self.adjacency, factors, factors)) if alpha else self

    def laplacian(self, kind: str = "unnormalized") -> Sparse:
        """The Laplacian, as CSR."""
        check_choice("kind", kind, KINDS)
        laplacian = Operator.laplacian(without_loops(self.adjacency)).rows()
        if kind == "unnormalized":
            return laplacian
        left, right = (-0.5, -0.5) if kind == "symmetric" else (-1, 0)
        return scaled(laplacian, self._degree_power(left), self._degree_power(right))

    def spectrum(
        self,
        k: int,
        kind: str = "unnormalized",
        *,
        solver: str | None = "auto",
        tol: float | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
    ) -> tuple[Array, Array]:
        """The Laplacian's ``k`` smallest eigenvalues, ascending, and eigenvectors as columns.

        There is one zero for each piece, and every vector lies within one piece. Vectors are
        orthonormal; for ``random_walk``, where Lf = λDf, they have f'Df = 1. ``solver`` is
        ``auto``, ``dense``, ``lanczos``, ``lobpcg`` or ``multilevel``.
        """
        n, mass, seed = len(self), self._mass(kind), as_seed(random_state)
        if (k := check_count("k", k)) > n:
            raise ValueError(f"A graph of {n} nodes has only {n} eigenvalues, not {k}.")
        require_memory(16.0 * n * k, f"{k:,} eigenvectors of {n:,} nodes", "Ask for fewer.")
        pieces = self.pieces()[:k]
        found = [(0.0, nodes, mass[nodes].sum() ** -0.5) for nodes in pieces]
        with threads(n_jobs):
            for nodes in pieces:
                if wanted := min(k - len(pieces), len(nodes) - 1):
                    solve = self.piece_solver(nodes, mass[nodes], solver, tol, seed)
                    values, vectors = solve(wanted)
                    found += zip(values, [nodes] * wanted, vectors.T, strict=True)
        found = sorted(found, key=lambda pair: pair[0])[:k]
        vectors = np.zeros((n, k))
        for column, (_, nodes, vector) in enumerate(found):
            vectors[nodes, column] = vector
        if kind == "symmetric":
            vectors = fix_signs(vectors * np.sqrt(mass)[:, None])
        return np.array([value for value, _, _ in found]), vectors

    def piece_solver(
        self, nodes: Array, mass: Array, solver: str | None, tol: float | None, seed: int
    ) -> Solve:
        """Solves Lf = λ diag(mass) f on the connected ``nodes``, leaving out the constant."""
        laplacian = Operator.laplacian(without_loops(self.subgraph(nodes).adjacency))
        constant = np.broadcast_to(1.0, len(nodes))
        return partial(
            smallest_eigenpairs,
            laplacian,
            mass=mass,
            null=constant,
            solver=solver,
            tol=tol,
            seed=seed,
        )

    def fiedler_vector(self, kind: str = "unnormalized") -> Array:
        """The eigenvector of the second smallest eigenvalue, whose signs cut the graph in two.

        On a graph in pieces that eigenvalue is zero, and the cut parts the largest from the rest.
        """
        if self.n_components == 1:
            return self.spectrum(2, kind)[1][:, 1]
        mass = self._mass(kind)
        vector = (self.component_labels > 0).astype(float)
        vector -= np.average(vector, weights=mass)
        vector /= np.sqrt(np.sum(mass * vector**2))
        return np.asarray(vector * np.sqrt(mass) if kind == "symmetric" else vector)

    def dirichlet_energy(self, f: Data) -> float | Array:
        """f'Lf = ½ Σ wᵢⱼ (fᵢ − fⱼ)²: how much ``f``, or each of its columns, varies over edges."""
        values, edges = self._on_nodes(f), self.adjacency.tocoo()
        energies = [
            float(np.sum(edges.data * (column[edges.row] - column[edges.col]) ** 2)) / 2
            for column in values.reshape(len(self), -1).T
        ]
        return energies[0] if values.ndim == 1 else np.array(energies)

    def diffuse(self, f: Data, t: float, kind: str = "unnormalized") -> Array:
        """exp(−tL) f: the heat ``f``, one value or one row for each node, after time ``t``."""
        values, laplacian = self._on_nodes(f), self.laplacian(kind)
        bound = 2 * float(laplacian.diagonal().max())  # Gershgorin's circles
        columns = values.reshape(len(self), -1)
        with threads():
            heat = heat_flow(lambda x: multiply(laplacian, x), bound, columns, check_number("t", t))
        return heat.reshape(values.shape)

    def _mass(self, kind: str) -> Array:
        check_choice("kind", kind, KINDS)
        return np.ones(len(self)) if kind == "unnormalized" else self._degree_power(1)

    def _degree_power(self, power: float) -> Array:
        return np.asarray(np.where(self.degrees > 0, self.degrees, 1.0) ** power)

    def _on_nodes(self, f: Data) -> Array:
        values = np.asarray(f, np.float64)
        if values.ndim not in (1, 2) or len(values) != len(self):
            raise ValueError(
                f"f needs a value or a row for each of the {len(self)} nodes, "
                f"not the shape {values.shape}."
            )
        if not np.isfinite(values).all():
            node = np.argwhere(~np.isfinite(values))[0, 0]
            raise ValueError(f"f is NaN or infinity at node {node}.")
        return values
