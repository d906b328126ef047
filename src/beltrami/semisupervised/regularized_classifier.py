"""Manifold regularisation for classes: one function for each class against the rest."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin

from beltrami.base.targets import class_counts, label_shares
from beltrami.graph.lumping import multiplicity
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.semisupervised.class_mass import margins, normalisation, shares, sharpness
from beltrami.semisupervised.regularized import Regularized
from beltrami.semisupervised.stranded import confidence_of_guesses, guessed

# Leaving a label out says little unless a typical class has this many.
_ENOUGH_TO_VALIDATE = 4


class RegularizedClassifier(ClassifierMixin, Regularized):
    """Targets are +1 in a row's class and −1 in the others."""

    _saved: ClassVar[saved.Fields] = {
        "classes_": saved.Items("classes"),
        "sharpness_": saved.NUMBER,
    }

    # A squared Laplacian extrapolates wildly from a label or two; many neighbours average noise.
    _shapes = ((10, 1), (30, 2))

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn from rows or a ``Neighbors``. Unknown labels are None, NaN, "" or −1.

        A weight of 3 acts like three copies of the row and its label.
        """
        with self._running():
            cloud = self._take_rows(X, sample_weight)
            self.classes_, counts = class_counts(cloud, y)
            totals = counts.sum(axis=1)
            targets = 2 * label_shares(counts) - 1
            validate = bool(np.median(np.count_nonzero(counts, axis=0)) >= _ENOUGH_TO_VALIDATE)
            values, setting = self._learn(totals, targets, validate)
            reached = np.flatnonzero(~self.stranded_)
            mass = multiplicity(cloud)[reached]
            if self.robust and setting.graph is not None:
                graph = setting.graph.subgraph(reached)
                factors, offsets = normalisation(graph, mass, values[reached], counts[reached])
                self.function_ = replace(self.function_, basis=factors * self.function_.basis)
                self.intercept_ = factors * self.intercept_ - offsets
                values, self.detail_ = factors * values - offsets, factors * self.detail_
            self.sharpness_ = sharpness(values[reached], mass)
            if self.stranded_.any():
                guesses = np.log(guessed(cloud, counts, values, self.stranded_))
                values[self.stranded_] = (guesses - guesses.mean(axis=1)[:, None]) / self.sharpness_
            self.values_ = values
            self._predict_weightless(X)
            self.transduction_ = self.classes_[self._row_values.argmax(axis=1)]
            confidence = margins(self.label_distributions_)
            self.confidence_ = confidence_of_guesses(confidence, self.stranded_[cloud.inverse])
        return self

    @property
    def label_distributions_(self) -> Array:
        """Each fitted row's share for each class."""
        return shares(self.sharpness_ * self._row_values)

    def decision_function(self, X: Data) -> Array:
        """Each class's function at new rows; for two classes, the second's alone."""
        values = self._evaluate(X)
        return (values[:, 1] - values[:, 0]) / 2 if len(self.classes_) == 2 else values

    def predict(self, X: Data) -> Array:
        """The class of each new row."""
        best = self._evaluate(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Data) -> Array:
        """The functions as shares that sum to one. They are not calibrated."""
        values = self._evaluate(X)
        return shares(self.sharpness_ * values)

    def _losses(self, errors: Array, targets: Array) -> Array:
        # A prediction beyond its target, on the right side, is no error.
        return np.asarray(np.mean(np.maximum(errors * np.sign(targets), 0) ** 2, axis=1))
