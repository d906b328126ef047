"""The verdict on a given partition, against the clusters that were found unasked."""

from types import SimpleNamespace

import numpy as np
import pytest

import beltrami as bt
from beltrami.clustering.count import Grouping, judged

FOUND = np.repeat([0, 1, 2, 3], 100)


@pytest.mark.parametrize(
    ("sizes", "verdict"),
    [
        ([100, 100, 100, 100], "clear"),
        ([200, 100, 100], "clear"),  # Two clusters joined: every boundary is still a real one.
        ([100, 100, 145, 55], "weak"),  # One boundary runs through the middle of a cluster.
        ([100, 100, 100, 50, 50], "weak"),
        ([150, 250], "none"),
    ],
)
def test_only_boundaries_between_found_clusters_count(sizes, verdict):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    terrain = SimpleNamespace(mass=np.ones(400), graph=bt.Graph(1 - np.eye(400)))
    assert judged(terrain, Grouping(FOUND, "clear"), labels).verdict == verdict
