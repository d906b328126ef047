"""Answers for points that no label reaches along the graph."""

import numpy as np

from beltrami.base.nearest_labelled import nearest_labelled
from beltrami.base.targets import label_shares
from beltrami.graph.graph import Graph
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import warn

#: A guess leads the other classes by this share, which puts it among the least confident.
GUESS = 0.05
# Predictions weigh this share of one label in the prior: just enough to break a tie.
_TIE_BREAK = 1e-3


def unreached(graph: Graph, labelled: Array) -> Array:
    """Whether each node's piece has no labelled node."""
    piece = graph.component_labels
    return np.asarray(np.bincount(piece, labelled)[piece] == 0)


def warn_stranded(cloud: Points, stranded: Array, supervised: bool = False) -> None:
    """Count the rows whose answer is a guess."""
    if stranded.any():
        guess = "the nearest label" if cloud.has_distances else "the class prior"
        guess = "the supervised learners' answer" if supervised else guess
        warn(
            f"{cloud.counts[stranded].sum():,} of {cloud.n_rows:,} rows (the first is row "
            f"{cloud.first[stranded].min()}) lie in parts of the graph that no label reaches. "
            f"They take {guess}, at low confidence. Label some of them, or use more neighbours."
        )


def guessed(cloud: Points, counts: Array, distributions: Array, stranded: Array) -> Array:
    """Class shares for the stranded points: a slight lead for the nearest label, else the prior."""
    labelled, k = np.flatnonzero(counts.any(axis=1)), counts.shape[1]
    given = counts[labelled].argmax(axis=1)
    nearest = nearest_labelled(cloud, np.flatnonzero(stranded), labelled, given)
    evidence = label_shares(counts[nearest])
    predicted = np.bincount(distributions[~stranded].argmax(axis=1), cloud.mass[~stranded], k)
    prior = counts.sum(axis=0)
    prior += _TIE_BREAK * counts[counts > 0].min() * predicted / predicted.sum()
    leaning = (1 - GUESS) / k + GUESS * evidence
    return np.asarray(np.where(nearest[:, None] < 0, prior / prior.sum(), leaning))


def confidence_of_guesses(confidence: Array, stranded: Array) -> Array:
    """``confidence``, held low at the stranded points however lopsided the prior is."""
    return np.where(stranded, np.minimum(confidence, GUESS), confidence)
