"""Laplacian regularised least squares."""

from typing import ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin

from beltrami.base.nearest_labelled import nearest_labelled
from beltrami.base.targets import read_values, value_counts
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.threads import run_tiles
from beltrami.semisupervised.regularized import Regularized
from beltrami.semisupervised.regularized_classifier import RegularizedClassifier
from beltrami.semisupervised.ridge import Ridge, whitened
from beltrami.semisupervised.stranded import confidence_of_guesses
from beltrami.semisupervised.tuning import Setting

# Leaving a value out says little unless there are this many.
_ENOUGH_TO_VALIDATE = 6


class LapRLSClassifier(RegularizedClassifier):
    """A kernel least-squares classifier that is also smooth along the unlabelled rows.

    For each class it minimises Σ (yᵢ − f(xᵢ))² + ambient · ‖f‖² + intrinsic · fᵀMf, with y = ±1.
    Belkin, Niyogi and Sindhwani, 2006.

    Args:
        ambient: The weight of the RKHS norm ‖f‖².
        intrinsic: The weight of the graph term fᵀMf. With 0, this is plain kernel ridge on the
            labelled rows. Weights, power and neighbours left at None are chosen by their
            leave-one-out error.
        laplacian_power: The p of M = Lᵖ.
        n_neighbors: Neighbours of each row in the graph.
        regularizer: ``laplacian``; ``lle`` for LLE's (I − W)ᵀ(I − W); or ``geodesic`` for a
            Laplacian whose neighbours and weights come from distances along the manifold.
        laplacian: ``random_walk``, for M = D(D⁻¹L)ᵖ; ``symmetric``; or ``unnormalized``.
        kernel: ``auto`` (``rbf``, or ``laplacian`` where the metric needs it), one of
            scikit-learn's names, or a function of two rows.
        gamma: The kernel's γ, as in exp(−γd²). By default it follows the spacing of the data.
        degree: For the polynomial kernel.
        coef0: For the polynomial and sigmoid kernels.
        n_landmarks: Rows that f is built on: ``auto`` is up to 1,000, and None is all.
        robust: Normalise class mass, so that no class swallows another, and add the graph's
            eigenvectors to landmarks that are too few.

    Attributes:
        transduction_: The class of each fitted row.
        confidence_: A score from 0 to 1 for ranking rows. It is not calibrated.
        ambient_: The weight used; likewise ``intrinsic_``, ``gamma_``, ``n_neighbors_`` and
            ``laplacian_power_``.

    Examples:
        >>> from sklearn.datasets import make_moons
        >>> X, y = make_moons(200, noise=0.05, random_state=0)
        >>> few = np.where(np.arange(200) < 2, y, np.nan)
        >>> bool((LapRLSClassifier().fit(X, few).transduction_ == y).all())
        True
    """

    def _minimise(
        self, rows: Array, counts: Array, targets: Array, setting: Setting, features: Array
    ) -> tuple[Array, Array]:
        fit = Ridge.of(rows, counts, targets, setting.weight, self._has_intercept)
        return fit.coefficients, fit.intercept


class LapRLSRegressor(RegressorMixin, Regularized):
    """Kernel ridge regression that is also smooth along the unlabelled rows.

    It minimises Σ (yᵢ − f(xᵢ))² + ambient · ‖f‖² + intrinsic · fᵀMf. Belkin, Niyogi and Sindhwani,
    2006.

    Args:
        ambient: The weight of the RKHS norm ‖f‖².
        intrinsic: The weight of the graph term fᵀMf. With 0, this is plain kernel ridge on the
            labelled rows. Weights, power and neighbours left at None are chosen by their
            leave-one-out error.
        laplacian_power: The p of M = Lᵖ.
        n_neighbors: Neighbours of each row in the graph.
        regularizer: ``laplacian``; ``lle`` for LLE's (I − W)ᵀ(I − W); or ``geodesic`` for a
            Laplacian whose neighbours and weights come from distances along the manifold.
        laplacian: ``random_walk``, for M = D(D⁻¹L)ᵖ; ``symmetric``; or ``unnormalized``.
        kernel: ``auto`` (``rbf``, or ``laplacian`` where the metric needs it), one of
            scikit-learn's names, or a function of two rows.
        gamma: The kernel's γ, as in exp(−γd²). By default it follows the spacing of the data.
        degree: For the polynomial kernel.
        coef0: For the polynomial and sigmoid kernels.
        n_landmarks: Rows that f is built on: ``auto`` is up to 1,000, and None is all.
        robust: Give a piece of the graph that has no value the nearest one known, and add the
            graph's eigenvectors to landmarks that are too few.

    Attributes:
        transduction_: The value of each fitted row.
        confidence_: A score from 0 to 1 for ranking rows. It is not calibrated.
        ambient_: The weight used; likewise ``intrinsic_``, ``gamma_``, ``n_neighbors_`` and
            ``laplacian_power_``.

    Examples:
        >>> angle = np.linspace(0, 5, 200)
        >>> arc = np.column_stack([np.cos(angle), np.sin(angle)])
        >>> few = np.where(np.arange(200) % 40 == 20, angle, np.nan)
        >>> float(LapRLSRegressor().fit(arc, few).transduction_[120].round(1))
        3.0
    """

    _saved: ClassVar[saved.Fields] = {"variance_": saved.Numbers("points")}

    # Under the plain Laplacian, values make spikes in two dimensions or more.
    _shapes = ((10, 2), (10, 1), (20, 2))

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn from rows or a ``Neighbors``. Unknown values are NaN.

        A weight of 3 acts like three copies of the row and its value.
        """
        with self._running():
            cloud = self._take_rows(X, sample_weight)
            counts, means = value_counts(cloud, read_values(y, cloud.n_rows))
            labelled = np.flatnonzero(counts)
            mean = np.average(means, weights=counts)
            self.values_, _ = self._learn(
                counts, means[:, None], len(labelled) >= _ENOUGH_TO_VALIDATE
            )
            if self.robust and self.stranded_.any():
                points = np.flatnonzero(self.stranded_)
                nearest = nearest_labelled(cloud, points, labelled, labelled[:1])
                self.values_[points, 0] = np.where(nearest < 0, mean, means[nearest])
            self._predict_weightless(X)
            self.transduction_ = self._row_values[:, 0]
            spread = np.average((means - mean) ** 2, weights=counts)
            confidence = spread / (spread + self.variance_) if spread else np.zeros(len(counts))
            self.confidence_ = confidence_of_guesses(confidence, self.stranded_)[cloud.inverse]
        return self

    def predict(self, X: Data) -> Array:
        """The value at each new row."""
        return self._evaluate(X)[:, 0]

    def _minimise(
        self, rows: Array, counts: Array, targets: Array, setting: Setting, features: Array
    ) -> tuple[Array, Array]:
        fit = Ridge.of(rows, counts, targets, setting.weight, self._has_intercept)

        def leverage(start: int, stop: int) -> Array:
            return fit.leverage(whitened(features[start:stop], setting.root))

        # The penalty read as a Gaussian prior gives each point's expected squared error.
        leverages = np.concatenate(run_tiles(leverage, len(features), 2048))
        if self._plain:  # The landmarks are then the labelled points, and span little elsewhere.
            spanned = np.einsum("ij,ij->i", features, features)
            leverages += (spanned.max() - spanned) / setting.weight
        self.variance_ = setting.noise * (1 + leverages)
        return fit.coefficients, fit.intercept
