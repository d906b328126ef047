"""The Laplacian support vector machine."""

from functools import partial

import numpy as np
from sklearn.svm import SVC, LinearSVC

from beltrami.runtime.arrays import Array
from beltrami.semisupervised.regularized_classifier import RegularizedClassifier
from beltrami.semisupervised.tuning import Setting
from beltrami.solvers.direct import interruptible

# The dual holds a matrix between all labelled rows. Beyond this many, the primal is solved.
_DUAL_ROWS = 4000


class LapSVM(RegularizedClassifier):
    """A support vector machine that is also smooth along the unlabelled rows.

    For each class it minimises Σ max(0, 1 − yᵢf(xᵢ)) + ambient · ‖f‖² + intrinsic · fᵀMf, with
    y = ±1, so scikit-learn's C is 1 / (2 · ambient). With over 4,000 labelled rows the hinge is
    squared. Belkin, Niyogi and Sindhwani, 2006.

    Args:
        ambient: The weight of the RKHS norm ‖f‖².
        intrinsic: The weight of the graph term fᵀMf. With 0, this is a plain SVM on the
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
        >>> bool((LapSVM().fit(X, few).transduction_ == y).all())
        True
    """

    @property
    def _has_intercept(self) -> bool:
        return True

    def _minimise(
        self, rows: Array, counts: Array, targets: Array, setting: Setting, features: Array
    ) -> tuple[Array, Array]:
        k, centre = targets.shape[1], rows.mean(axis=0)
        if k == 1:
            return np.zeros((rows.shape[1], 1)), np.ones(1)
        rows = (rows - centre) / np.sqrt(2 * setting.weight)  # Now C is 1.
        if not self.cloud_.has_unit_mass:
            # libsvm stops early, at a place that depends on the order. Weights must act like
            # copies wherever those stand, so the order comes from the rows themselves.
            order = np.argsort(np.einsum("ij,ij->i", rows, rows))
            rows, counts, targets = rows[order], counts[order], targets[order]
        gram = rows @ rows.T if len(rows) <= _DUAL_ROWS else None

        def against_the_rest(target: Array) -> Array:
            # A point whose copies disagree is listed on both sides.
            sides = np.concatenate([counts * (1 - target), counts * (1 + target)]) / 2
            positive, points = np.divmod(np.flatnonzero(sides), len(rows))
            weights = sides[sides > 0]
            if gram is None:
                machine = LinearSVC(dual=False, random_state=0, intercept_scaling=10)
                machine.fit(rows[points], positive, weights)
                return np.append(machine.coef_[0], machine.intercept_)
            machine = SVC(kernel="precomputed", random_state=0)
            machine.fit(gram[np.ix_(points, points)], positive, weights)
            support = rows[points[machine.support_]]
            return np.append(machine.dual_coef_[0] @ support, machine.intercept_)

        planes = [
            interruptible(partial(against_the_rest, target), "Fitting the SVM")
            for target in (targets.T[1:] if k == 2 else targets.T)
        ]
        found = np.column_stack([-planes[0], planes[0]] if k == 2 else planes)
        coefficients = found[:-1] / np.sqrt(2 * setting.weight)
        return coefficients, found[-1] - centre @ coefficients
