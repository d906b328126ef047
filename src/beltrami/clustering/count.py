"""How many clusters there are, and of what kind. Every clusterer asks this one function."""

from dataclasses import dataclass, replace

import numpy as np

from beltrami.base.null import Provenance
from beltrami.base.related_columns import related_columns
from beltrami.clustering.assignment import indicator
from beltrami.clustering.branches import branches
from beltrami.clustering.codes import (
    are_combinations,
    distant_pieces,
    few_kinds,
    parting_columns,
    restated_column,
)
from beltrami.clustering.communities import renumbered, staying
from beltrami.clustering.copies import levelled, set_apart, spikes
from beltrami.clustering.gaps import separate_clusters, without_crumbs
from beltrami.clustering.hierarchy import Hierarchy
from beltrami.clustering.peaks import split_at_peaks
from beltrami.clustering.refinement import refined
from beltrami.clustering.repeats import are_repeats, repeated_things
from beltrami.clustering.segments import MOST_SEGMENTS, useful_segments
from beltrami.clustering.series import drifts, jumps, returns
from beltrami.clustering.terrain import NEIGHBORS, Terrain
from beltrami.clustering.valleys import Valleys
from beltrami.runtime.arrays import Array

# The range of the clarity under each verdict. All others have that of "none".
_CLARITIES = {"clear": (0.5, 1.0), "weak": (0.2, 0.5), "none": (0.0, 0.2)}
# Under this many rows, `related_columns` has three bins at most, which can hide a relation.
_FEW_ROWS = 160
# More clusters than this are too many to read.
_READABLE = 30
# There are clusters of every size if the heaviest has this many times the median mass.
_EVERY_SIZE = 10
# A cluster is kept whole if one part has this share of it: halfway from an even split to none.
_WHOLE = 0.75


@dataclass(frozen=True)
class Grouping:
    """Each point's cluster, the verdict on them, and the feature that they restate, if any.

    ``has_false_gaps`` says that the graph's gaps come from codes or from a path, and make no level.
    ``valleys`` has the other levels of rows in few dimensions.
    """

    labels: Array
    verdict: str
    column: int | None = None
    has_false_gaps: bool = False
    valleys: Valleys | None = None

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


def find_clusters(terrain: Terrain, provenance: Provenance) -> Grouping:
    """The best-supported clusters. Without any, all points are in cluster 0."""
    if len(heavy := spikes(terrain)):
        return _beside_spikes(terrain, heavy, provenance)
    found = _among_points(terrain, provenance)
    if found.count == 1 and (kinds := few_kinds(terrain, provenance)) is not None:
        return Grouping(kinds, "clear", has_false_gaps=True)
    return found


def _beside_spikes(terrain: Terrain, heavy: Array, provenance: Provenance) -> Grouping:
    """The clusters that the ``heavy`` points would hide, and one for each of those that is far."""
    found = find_clusters(levelled(terrain, heavy), provenance)
    # The commonest combination of codes is no spike, and without it they would seem related.
    if found.has_false_gaps:
        return _among_points(terrain, provenance)
    labels, far = found.labels.copy(), set_apart(terrain, heavy)
    labels[far] = found.count + np.arange(len(far))
    if not labels.any():
        return found
    verdict = found.verdict if found.count > 1 else "clear"
    found = replace(found, labels=renumbered(labels), verdict=verdict)
    return _against_columns(terrain, found, provenance)


def _among_points(terrain: Terrain, provenance: Provenance) -> Grouping:
    cloud, one = terrain.cloud, np.zeros(len(terrain.mass), np.int64)
    is_series = drifts(cloud)
    if is_series and terrain.graph.n_components == 1 and not jumps(cloud):
        return Grouping(one, "path", has_false_gaps=True)
    if cloud.has_distances and (things := repeated_things(terrain)) is not None:
        return _among_repeats(terrain, things, provenance)
    found = _at_gaps(terrain)
    if cloud.has_distances and are_repeats(found.labels):
        return _among_repeats(terrain, found.labels, provenance)
    labels = without_crumbs(terrain, found.labels)
    if is_series and labels.max() >= MOST_SEGMENTS and returns(cloud, labels):
        return _of_stretches(terrain, provenance)
    if found.valleys is not None and (regions := _regions(terrain, labels)) is not None:
        labels = regions
    else:
        labels = without_crumbs(terrain, split_at_peaks(terrain, labels))
        labels = refined(terrain, labels, only_at_boundaries=found.valleys is not None)
    found = _against_columns(terrain, replace(found, labels=labels), provenance)
    if found.verdict == "clear" or (found.verdict == "weak" and not found.has_false_gaps):
        found = _with_weak_clusters(terrain, found, provenance)
    if found.count == 1:
        return replace(found, verdict="none")
    if found.verdict == "weak" and cuts_nothing(terrain, found.labels):
        return replace(found, verdict="clear")
    return found


def _at_gaps(terrain: Terrain) -> Grouping:
    """The clusters that gaps, necks and valleys part."""
    pieces = terrain.graph.component_labels
    if terrain.cloud.has_distances and are_repeats(pieces):
        return Grouping(pieces, "clear")
    if terrain.has_few_dimensions:
        valleys = Valleys.of(terrain)
        return Grouping(valleys.cut(valleys.count), "clear", valleys=valleys)
    labels, are_sure = separate_clusters(terrain)
    return Grouping(labels, "clear" if are_sure else "weak")


def _of_stretches(terrain: Terrain, provenance: Provenance) -> Grouping:
    """The clusters of a series, in which each stretch of time leaves gaps around it.

    Pieces that are each filled in turn are bundles of tracks. Otherwise its segments are states.
    """
    pieces = without_crumbs(terrain, terrain.graph.component_labels, keep_islands=False)
    masses, one = np.bincount(pieces, terrain.mass), np.zeros_like(pieces)
    if 2 * masses.max() < masses.sum() and not returns(terrain.cloud, pieces):
        return Grouping(pieces, "clear", has_false_gaps=True)
    states = _with_segments(terrain, one, provenance)
    return Grouping(one if states is None else states, "path", has_false_gaps=True)


def _with_weak_clusters(terrain: Terrain, found: Grouping, provenance: Provenance) -> Grouping:
    """What was ``found``, with the segments of a solid or the arms of a cross."""
    # Segments of a curve or a sheet would only tell how it is bent.
    labels = _with_segments(terrain, found.labels, provenance) if terrain.is_solid else None
    if labels is None and found.valleys is not None and found.count == 1:
        labels = branches(terrain)
    return found if labels is None else replace(found, labels=labels, verdict="weak")


def cuts_nothing(terrain: Terrain, labels: Array) -> bool:
    """Whether each piece of the graph lies in one cluster."""
    pieces = terrain.graph.component_labels
    return len(np.unique(pieces * (labels.max() + 1) + labels)) == terrain.graph.n_components


def _regions(terrain: Terrain, labels: Array) -> Array | None:
    """A broader level, if there are clusters of every size, as there are towns on a map.

    No count is then better supported than another, and √count is halfway from one to all.
    """
    masses = np.bincount(labels, terrain.mass)
    if len(masses) <= _READABLE or masses.max() < _EVERY_SIZE * np.median(masses):
        return None
    return Hierarchy.around(terrain, labels).cut(round(np.sqrt(len(masses))))


def _against_columns(terrain: Terrain, found: Grouping, provenance: Provenance) -> Grouping:
    """What is left of the clusters, if they come from single columns or combinations of codes."""
    cloud, labels, one = terrain.cloud, found.labels, np.zeros_like(found.labels)
    # A few columns of one family can still be ratings and flags.
    provenance = provenance.shuffling_coordinates(cloud)
    column = restated_column(terrain, labels, provenance) if labels.any() else None
    has_false_gaps = column is not None or are_combinations(terrain, labels, provenance)
    if provenance.column is not None and related_columns(cloud, provenance, terrain.seed) == []:
        # The table is its own null: shuffling its columns would leave the same groups.
        parting = parting_columns(terrain, labels) if column is None else [column]
        if not parting:
            return Grouping(one, "none", has_false_gaps=has_false_gaps)
        # Gaps that need several measurements show a relation, which that test can miss in few rows.
        if has_false_gaps or len(parting) == 1 or terrain.mass.sum() >= _FEW_ROWS:
            return Grouping(labels, "column", parting[0], has_false_gaps)
    if not has_false_gaps:
        return found
    if (pieces := without_crumbs(terrain, distant_pieces(terrain, provenance))).any():
        return Grouping(pieces, "clear", has_false_gaps=True)
    if (segments := _with_segments(terrain, one, provenance)) is not None:
        return Grouping(segments, "weak", has_false_gaps=True)
    return Grouping(labels, "weak" if column is None else "column", column, has_false_gaps=True)


def _among_repeats(terrain: Terrain, things: Array, provenance: Provenance) -> Grouping:
    """The clusters of the ``things`` that were measured, with one point to stand for each."""
    cloud = terrain.cloud.subset(np.unique(things, return_index=True)[1], NEIGHBORS, terrain.seed)
    found = find_clusters(Terrain.of(cloud, terrain.seed), provenance)
    verdict = found.verdict if found.count > 1 else "repeats"
    return Grouping(found.labels[cloud.inverse][things], verdict, found.column)


def _with_segments(terrain: Terrain, labels: Array, provenance: Provenance) -> Array | None:
    """``labels``, with a cluster that outweighs all others together divided into its segments."""
    masses = np.bincount(labels, terrain.mass)
    if not terrain.cloud.has_distances or 2 * masses.max() <= masses.sum():
        return None
    bulk = np.flatnonzero(labels == masses.argmax())
    parts = useful_segments(terrain, bulk, provenance)
    if parts is None:
        return None
    labels = labels.copy()
    labels[bulk] = len(masses) + parts
    return refined(terrain, renumbered(labels))


def judged(terrain: Terrain, found: Grouping, labels: Array) -> Grouping:
    """The verdict on any ``labels``, by how many of their boundaries were ``found`` unasked."""
    count = int(labels.max()) + 1
    # Any grouping of repeated things cuts nothing. Only the things themselves are clear.
    are_things = found.verdict == "repeats" and count == terrain.graph.n_components
    has_gaps = are_things or (found.verdict in ("clear", "weak") and not found.has_false_gaps)
    if count > 1 and has_gaps and cuts_nothing(terrain, labels):
        return Grouping(labels, "clear")
    if count == 1 or found.verdict not in ("clear", "column"):
        unfounded = count == 1 < found.count
        return Grouping(labels, "none") if unfounded else replace(found, labels=labels)
    shared = indicator(labels, count, terrain.mass) @ indicator(found.labels, found.count).T
    # A boundary is false if one found cluster fills both its sides, or if it cuts through one.
    distinct = len(np.unique(shared.argmax(axis=1)))
    cut = int(np.count_nonzero(shared.max(axis=0).toarray() < _WHOLE * shared.sum(axis=0)))
    real = min(distinct, count - cut) - 1
    if real == count - 1:
        return Grouping(labels, found.verdict, found.column)
    is_weak = found.verdict == "clear" and 2 * real >= count - 1
    return Grouping(labels, "weak" if is_weak else "none")


def clarity(terrain: Terrain, grouping: Grouping) -> float:
    """A place in the verdict's range: the higher, the fewer short walks leave their cluster."""
    if grouping.count == 1:
        return 0.0
    low, high = _CLARITIES.get(grouping.verdict, _CLARITIES["none"])
    stays = np.average(staying(terrain.graph, grouping.labels), weights=terrain.mass)
    return low + (high - low) * min(float(stays), 1.0 if high == 1 else 0.95)
