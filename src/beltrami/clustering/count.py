"""How many clusters there are, and of what kind. Every clusterer asks this one function."""

from dataclasses import dataclass, replace

import numpy as np

from beltrami.base.null import Provenance
from beltrami.clustering.artefacts import is_path, pooled_repeats, restated_column
from beltrami.clustering.assignment import indicator
from beltrami.clustering.communities import renumbered, staying
from beltrami.clustering.gaps import separate_clusters, without_crumbs
from beltrami.clustering.peaks import split_at_peaks
from beltrami.clustering.segments import useful_segments
from beltrami.clustering.terrain import Terrain
from beltrami.runtime.arrays import Array

# The range of the clarity under each verdict. All others have that of "none".
_CLARITIES = {"clear": (0.5, 1.0), "weak": (0.2, 0.5), "none": (0.0, 0.2)}


@dataclass(frozen=True)
class Grouping:
    """Each point's cluster, the verdict on them, and the feature that they restate, if any."""

    labels: Array
    verdict: str
    column: int | None = None

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


def find_clusters(terrain: Terrain, provenance: Provenance) -> Grouping:
    """The best-supported clusters. Without any, all points are in cluster 0."""
    cloud, one = terrain.cloud, np.zeros(len(terrain.mass), np.int64)
    if (pooled := pooled_repeats(cloud, terrain.seed)) is not None:
        found = find_clusters(Terrain.of(pooled, terrain.seed), provenance)
        labels = found.labels[pooled.inverse[cloud.first]]
        return replace(found, labels=labels) if labels.any() else Grouping(one, "repeats")
    labels = without_crumbs(terrain, separate_clusters(terrain))
    labels = without_crumbs(terrain, split_at_peaks(terrain, labels))
    column = restated_column(terrain, labels, provenance) if labels.any() else None
    if column is not None:
        found = Grouping(labels, "column", column)
        found = _with_segments(terrain, one, provenance) or found
    else:
        found = Grouping(labels, "clear" if labels.any() else "none")
        if terrain.is_solid:  # Segments of a curve or a sheet would only tell how it is bent.
            found = _with_segments(terrain, labels, provenance) or found
    return Grouping(one, "path") if found.count > 1 and is_path(cloud, found.labels) else found


def _with_segments(terrain: Terrain, labels: Array, provenance: Provenance) -> Grouping | None:
    """``labels``, with the cluster that holds most rows divided into segments, if it has any."""
    masses = np.bincount(labels, terrain.mass)
    if not terrain.cloud.has_distances or 2 * masses.max() <= masses.sum():
        return None
    bulk = np.flatnonzero(labels == masses.argmax())
    parts = useful_segments(terrain, bulk, provenance)
    if parts is None:
        return None
    labels = labels.copy()
    labels[bulk] = len(masses) + parts
    return Grouping(renumbered(labels), "weak")


def judged(terrain: Terrain, found: Grouping, labels: Array) -> Grouping:
    """The verdict on any ``labels``, by how many of their boundaries were ``found`` unasked."""
    count = int(labels.max()) + 1
    if count == 1 or found.verdict != "clear":
        unfounded = count == 1 < found.count
        return Grouping(labels, "none") if unfounded else replace(found, labels=labels)
    shared = indicator(labels, count, terrain.mass) @ indicator(found.labels, found.count).T
    real = len(np.unique(shared.argmax(axis=1))) - 1
    if real == count - 1:
        return Grouping(labels, "clear")
    return Grouping(labels, "weak" if 2 * real >= count - 1 else "none")


def clarity(terrain: Terrain, grouping: Grouping) -> float:
    """A place in the verdict's range: the higher, the fewer short walks leave their cluster."""
    if grouping.count == 1:
        return 0.0
    low, high = _CLARITIES.get(grouping.verdict, _CLARITIES["none"])
    stays = np.average(staying(terrain.graph, grouping.labels), weights=terrain.mass)
    return low + (high - low) * min(float(stays), 1.0 if high == 1 else 0.95)
