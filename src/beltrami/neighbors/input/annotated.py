"""The features of an AnnData, chosen as the commands choose them, and those of new cells."""

import hashlib
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from beltrami.neighbors.input.checks import as_matrix, check_finite
from beltrami.neighbors.input.counts import CountAxes, are_raw_counts
from beltrami.neighbors.input.sources import annotated_matrix, features_key, opened
from beltrami.neighbors.metrics import MetricLike, rule_of
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Data
from beltrami.runtime.wording import counted, listing


def loadings_of(data: Any, key: str | None) -> str | None:
    """What identifies the axes of features from ``obsm``; None for features that have names.

    It is a digest of the loadings where the AnnData keeps them, and otherwise empty.
    """
    if key not in data.obsm:
        return None
    if key != "X_pca" or "PCs" not in data.varm:
        return ""
    return hashlib.sha256(np.asarray(data.varm["PCs"], "<f4").tobytes()).hexdigest()


@dataclass(frozen=True)
class AnnotatedFeatures:
    """How features were taken from an AnnData.

    Attributes:
        key: ``X`` or ``X_pca``.
        genes: The names of the columns of ``X``, by which new cells are matched.
        loadings: What ``loadings_of`` gave.
        counts: What turned raw counts into the features.
    """

    _saved: ClassVar[saved.Fields] = {
        "key": saved.TEXT,
        "genes": saved.Maybe(saved.Several(saved.TEXT)),
        "loadings": saved.Maybe(saved.TEXT),
        "counts": saved.Maybe(saved.Part(CountAxes)),
    }

    key: str
    genes: tuple[str, ...] | None = None
    loadings: str | None = None
    counts: CountAxes | None = None

    @classmethod
    def take(cls, X: Data, metric: MetricLike) -> tuple[Data, Self | None]:
        """The features of an AnnData, and how they were taken; anything else as it is, and None."""
        if not hasattr(X, "obsm"):
            return X, None
        key = features_key(X)
        matrix = _by_rows(annotated_matrix(X, key))
        if key != "X":
            return matrix, cls(key, loadings=loadings_of(X, key))
        as_given = rule_of(metric).needs_raw_values
        counts = CountAxes.of(matrix) if not as_given and are_raw_counts(matrix) else None
        taken = cls(key, tuple(map(str, X.var_names)), counts=counts)
        return taken.of_new(matrix), taken

    def of_new(self, X: Data) -> Data:
        """The features of new cells: an AnnData, a matrix like the fitted one, or its features."""
        if hasattr(X, "obsm"):
            X = self._matrix_of(X)
        if self.counts is None:
            return X
        matrix = _by_rows(X) if sp.issparse(X) else as_matrix(X)
        if matrix.shape[1] != self.counts.n_genes:
            return matrix
        check_finite(matrix)
        return self.counts.project(matrix, "the new data")[0]

    def _matrix_of(self, data: Any) -> Data:
        matrix = _by_rows(annotated_matrix(data, self.key))
        if self.loadings and loadings_of(data, self.key) not in ("", self.loadings):
            raise ValueError(
                "'X_pca' of the new cells has other axes than that of the fitted ones: its "
                "loadings, varm['PCs'], differ. Project both on the same axes, or fit on X."
            )
        names = tuple(map(str, data.var_names))
        if self.genes is None or names == self.genes:
            return matrix
        position = {name: j for j, name in enumerate(names)}
        if absent := [name for name in self.genes if name not in position]:
            raise ValueError(
                f"The new cells lack {counted(len(absent), 'gene')} that the model was fitted on: "
                f"{listing(absent)}."
            )
        return matrix[:, [position[name] for name in self.genes]]


def _by_rows(matrix: Data) -> Data:
    """A matrix whose rows are quick to slice, in its own type of number."""
    return sp.csr_array(matrix) if sp.issparse(matrix) else np.asarray(opened(matrix))
