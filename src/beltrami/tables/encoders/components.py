"""Counts of genes or of words, as their leading principal components."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from beltrami.formats.columns import as_array, as_text
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.blas import serial_blas
from beltrami.runtime.errors import option
from beltrami.runtime.seeds import sample
from beltrami.runtime.threads import run_tiles
from beltrami.solvers.principal import principal_axes
from beltrami.tables.encoders.matrix import Matrix
from beltrami.tables.encoders.protocol import Encoded
from beltrami.tables.table import Table

# The axes are found on this many rows: hundreds for a type of cell that is one in a hundred.
_SAMPLE = 20_000
# Rows that are projected at a time.
_TILE = 2048
# Further axes that make the wanted ones converge, as Halko et al. (2011) advise.
_SPARE_AXES = 10
# Rounds of subspace iteration, after which the leading axes no longer move.
_ROUNDS = 4
# The usual count of variable genes, in Seurat and scanpy.
_GENES = 2000
# The usual count of their components.
_GENE_AXES = 30
# Genes of like mean are compared, in this many groups, as in Seurat.
_BINS = 20
# A standardised count is cut at this value, as in Seurat, so that a rare gene makes no odd cell.
_CAP = 10.0
# The commonest words that are kept.
_WORDS = 10_000
# The usual count of axes in latent semantic analysis (Deerwester et al., 1990).
_WORD_AXES = 100
# An axis of a small table rests on at least this many rows.
_ROWS_PER_AXIS = 5


def _axes(rows: Sparse, most: int) -> tuple[Array, Array]:
    """The leading axes of sparse rows, and the mean row's place on them."""
    count = min(most, rows.shape[1], max(2, rows.shape[0] // _ROWS_PER_AXIS))
    with serial_blas():
        axes = principal_axes(rows, count + _SPARE_AXES, _ROUNDS, seed=0)[0][:, :count]
        axes = np.ascontiguousarray(axes, np.float32)
        return axes, np.asarray(rows.mean(axis=0)) @ axes


@dataclass(frozen=True)
class Counts:
    """Raw counts, as single-cell studies prepare them.

    Each row is scaled to the same total, ``depth``, and x becomes log(1 + x). The columns that
    vary most for their mean are standardised, cut at ``caps``, and projected on ``axes``.
    """

    _saved: ClassVar[saved.Fields] = {
        "counts": saved.Part(Matrix),
        "depth": saved.POSITIVE,
        "variable": saved.Integers("variable"),
        "scales": saved.Numbers("variable"),
        "caps": saved.Numbers("variable"),
        "axes": saved.Numbers("variable", "axes"),
        "origin": saved.Numbers("axes"),
    }

    counts: Matrix
    depth: float
    variable: Array
    scales: Array
    caps: Array
    axes: Array
    origin: Array

    @classmethod
    def of(cls, counts: Matrix, matrix: Any) -> "Counts":
        rows = sp.csr_array(matrix[sample(matrix.shape[0], _SAMPLE, seed=0)], dtype=float)
        totals = rows.sum(axis=1)
        depth = float(np.median(totals[totals > 0]))
        rows = _at_depth(rows, depth)
        variable = _most_variable(rows)
        rows = rows[:, variable].log1p()
        means, variances = _moments(rows)
        scales = np.sqrt(variances)
        caps = means / scales + _CAP
        axes, origin = _axes(_standardised(rows, scales, caps), _GENE_AXES)
        return cls(counts, depth, variable, scales, caps, axes, origin)

    @property
    def columns(self) -> list[str]:
        return self.counts.columns

    @property
    def feature_names(self) -> list[str]:
        return _component_names(self.axes)

    @property
    def original_names(self) -> list[str] | None:
        return self.counts.feature_names

    @property
    def sources(self) -> tuple[list[str], Array]:
        return ["the counts"], np.zeros(self.axes.shape[1], int)

    def describe(self) -> dict[str, str]:
        return {
            f"{self.counts.n_features:,} columns": "scaled to equal totals, logarithm, "
            f"{self.axes.shape[1]} principal components of the {len(self.variable):,} most variable"
        }

    def encode(self, table: Table, rows: Array) -> Encoded:
        matrix = self.counts.gathered(table, rows)

        def work(start: int, stop: int) -> tuple[Array, Array]:
            block = sp.csr_array(matrix[start:stop], dtype=float)
            if not np.all(block.data >= 0):
                raise ValueError(
                    f"The model was fitted on counts, and {table.name} holds numbers that are "
                    "negative or missing. Give the raw counts."
                )
            logs = _at_depth(block, self.depth)[:, self.variable].log1p()
            X = _standardised(logs, self.scales, self.caps) @ self.axes - self.origin
            return X.astype(np.float32), block.sum(axis=1) > 0

        X, filled = map(np.concatenate, zip(*run_tiles(work, len(rows), _TILE), strict=True))
        return Encoded(X[filled], rows[filled])

    def original(self, table: Table, rows: Array, estimates: bool) -> Array | Sparse:
        return self.counts.original(table, rows, estimates)


def _component_names(axes: Array) -> list[str]:
    return [f"component {j + 1}" for j in range(axes.shape[1])]


def _with_data(rows: Sparse, data: Array) -> Sparse:
    return sp.csr_array((data, rows.indices, rows.indptr), shape=rows.shape)


def _at_depth(rows: Sparse, depth: float) -> Sparse:
    totals = np.repeat(rows.sum(axis=1), np.diff(rows.indptr))
    return _with_data(rows, rows.data * depth / np.where(totals > 0, totals, 1))


def _moments(rows: Sparse) -> tuple[Array, Array]:
    means = rows.mean(axis=0)
    return means, (rows.power(2).mean(axis=0) - means**2).clip(1e-12)


def _standardised(rows: Sparse, scales: Array, caps: Array) -> Sparse:
    """The mean is left in, so that zeros stay zeros."""
    return _with_data(rows, np.minimum(rows.data / scales[rows.indices], caps[rows.indices]))


def _most_variable(rows: Sparse) -> Array:
    """The columns whose variance over mean is highest among those of like mean."""
    means, variances = _moments(rows)
    used = np.flatnonzero(means > 0)
    dispersion, level = np.log(variances[used] / means[used]), np.log1p(means[used])
    bins = np.digitize(level, np.linspace(level.min(), level.max(), _BINS + 1)[1:-1])
    sizes = np.bincount(bins).clip(1)
    excess = dispersion - (np.bincount(bins, dispersion) / sizes)[bins]
    spread = np.sqrt(np.bincount(bins, excess**2) / sizes)[bins]
    scores = np.divide(excess, spread, out=np.ones(len(used)), where=spread > 0)
    return np.sort(used[np.argsort(-scores, kind="stable")[:_GENES]])


@dataclass(frozen=True)
class Words:
    """Free text as TF-IDF, projected on its leading axes and scaled to length 1.

    Short texts share few words, and the projection lets related ones count (latent semantic
    analysis). A row with none of the ``words`` has no features.
    """

    _saved: ClassVar[saved.Fields] = {
        "names": saved.Several(saved.TEXT),
        "words": saved.Several(saved.TEXT),
        "rarity": saved.Numbers("words"),
        "axes": saved.Numbers("words", "axes"),
        "origin": saved.Numbers("axes"),
    }

    names: tuple[str, ...]
    words: tuple[str, ...]
    rarity: Array
    axes: Array
    origin: Array

    @classmethod
    def of(cls, table: Table, names: list[str], rows: Array) -> "Words":
        found = weighed_words(texts_of(table, names, rows[sample(len(rows), _SAMPLE, seed=0)]))
        if found is None:
            raise ValueError(
                f"The texts in {names[0]!r} share no words, so nothing tells which are alike. "
                f"Give each row a vector, or name other features with {option('columns')}."
            )
        words, rarity, weights = found
        return cls(tuple(names), tuple(words), rarity, *_axes(weights, _WORD_AXES))

    @property
    def columns(self) -> list[str]:
        return list(self.names)

    @property
    def feature_names(self) -> list[str]:
        return _component_names(self.axes)

    @property
    def original_names(self) -> list[str]:
        return list(self.words)

    @property
    def sources(self) -> tuple[list[str], Array]:
        return [", ".join(self.names)], np.zeros(self.axes.shape[1], int)

    def describe(self) -> dict[str, str]:
        done = f"TF-IDF of {len(self.words):,} words, {self.axes.shape[1]} principal components"
        return dict.fromkeys(self.names, done)

    def encode(self, table: Table, rows: Array) -> Encoded:
        weights = _tf_idf(self.original(table, rows, False), self.rarity)
        filled = np.diff(weights.indptr) > 0
        X = weights[filled] @ self.axes - self.origin
        X /= np.linalg.norm(X, axis=1, keepdims=True).clip(1e-12)
        return Encoded(X.astype(np.float32), rows[filled])

    def original(self, table: Table, rows: Array, estimates: bool) -> Sparse:
        """How often each row has each word."""
        from sklearn.feature_extraction.text import CountVectorizer

        texts = texts_of(table, table.require(self.names), rows)
        return sp.csr_array(CountVectorizer(vocabulary=self.words).transform(texts))


def texts_of(table: Table, names: list[str], rows: Array) -> list[str]:
    cells = (as_array(as_text(table.columns[name].take(rows))) for name in names)
    return list(map(" ".join, zip(*cells, strict=True)))


def _tf_idf(counts: Sparse, rarity: Array) -> Sparse:
    from sklearn.preprocessing import normalize

    weights = _with_data(counts, (1 + np.log(counts.data)) * rarity[counts.indices])
    return sp.csr_array(normalize(weights))


def weighed_words(texts: list[str]) -> tuple[list[str], Array, Sparse] | None:
    """The words that texts share, the rarity (IDF) of each, and the texts' TF-IDF."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(stop_words="english", min_df=2, max_features=_WORDS)
    try:
        counts = sp.csr_array(counter.fit_transform(texts))
    except ValueError:
        return None
    rarity = 1 + np.log(len(texts) / np.bincount(counts.indices))
    return counter.get_feature_names_out().tolist(), rarity, _tf_idf(counts, rarity)
