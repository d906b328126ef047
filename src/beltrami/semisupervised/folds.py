"""Which labels to hide in turn, so that learners can be judged on them."""

import numpy as np

from beltrami.neighbors.lengths import FEW
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array

# Labels are hidden a fifth at a time, which leaves each learner most of its skill.
_FOLDS = 5
# No more folds are made once this many labels were hidden: they give an accuracy to 2 points.
_ENOUGH = 400
# A fold hides about this many labels at most.
_LARGEST = 4000


def in_data_order(cloud: Points, counts: Array, seed: int) -> Array:
    """The labelled points, class by class, shuffled in a way that the rows' order does not affect.

    Weights must act like copies wherever those stand, so the shuffle starts from the data.
    """
    points = np.flatnonzero(counts.any(axis=1))
    spacing = cloud.nearest(FEW)[1][points].sum(axis=1)
    points = points[np.lexsort((cloud.first[points], spacing))]
    points = np.random.default_rng(seed).permutation(points)
    return points[np.argsort(counts[points].argmax(axis=1), kind="stable")]


def folds(labelled: Array, counts: Array) -> list[Array]:
    """Sets of the ``labelled`` points, which are in class order. None holds the whole of a class.

    There are none if there is only one class, or if most classes have only one label.
    """
    given, k = counts[labelled].argmax(axis=1), counts.shape[1]
    sizes = np.bincount(given, minlength=k)
    if k < 2 or 2 * np.count_nonzero(sizes > 1) < k:
        return []
    # A class that is outvoted wherever it occurs keeps those points.
    spare = labelled[(sizes[given] > 1) & ~counts[labelled][:, sizes < 2].any(axis=1)]
    step = max(_FOLDS, len(spare) // _LARGEST)
    wanted = -(-_ENOUGH * step // max(1, len(spare)))
    return [spare[fold::step] for fold in range(min(step, wanted, len(spare)))]
