"""Published clusters of all shapes: the adjusted Rand index, with the count given and without."""

from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score

import beltrami as bt
from benchmarks.suites.runner import Suite, folder

#: For each method: a model for a given count, and one that counts. None where it has no such form.
METHODS = {
    "ClusterTree": (bt.ClusterTree, bt.ClusterTree),
    "SpectralClustering": (bt.SpectralClustering, bt.SpectralClustering),
    "k-means": (lambda count: KMeans(count, n_init=10, random_state=0), None),
    "HDBSCAN": (None, lambda: HDBSCAN(min_cluster_size=15, copy=True)),
}


def agreement(X, labellings, method):
    """The best of the published labellings counts. Their label 0 is background, and not scored."""
    given, automatic = method

    def score(truth, found):
        return adjusted_rand_score(truth[truth > 0], found[truth > 0])

    scores = {}
    if given:
        scores["given"] = max(score(y, given(len(set(y) - {0})).fit_predict(X)) for y in labellings)
    if automatic:
        found = automatic().fit_predict(X)
        scores["automatic"] = max(score(y, found) for y in labellings)
    return scores


SUITE = Suite(
    lambda: folder("shapes"), agreement, METHODS, {"given": (0.87, 1), "automatic": (0.80, 1)}
)
