"""Scores maps against the data, and puts them in order."""

import math
from dataclasses import dataclass

from beltrami.diagnostics.maps.distortion import Distortion, distortion
from beltrami.diagnostics.maps.quality import Quality, quality
from beltrami.neighbors.neighbors import Neighbors
from beltrami.report.results import Origin
from beltrami.runtime.arrays import Array

#: The size of a neighbourhood in every score and sentence: the default of ``quality``.
NEIGHBORS = 15
# Overall scores closer than this are a tie, which the earlier map wins.
_TIE = 0.002
# Ranks from this many rows give the scores to the two digits that are shown.
_RANKED = 1000


@dataclass(frozen=True)
class ScoredMap:
    """A map of all rows, and how it compares with the data."""

    origin: Origin
    coordinates: Array
    quality: Quality
    distortion: Distortion

    @property
    def title(self) -> str:
        return self.origin.title

    @property
    def is_3d(self) -> bool:
        return bool(self.coordinates.shape[1] == 3)

    @property
    def recall(self) -> float:
        return self.quality.neighbor_recall

    @property
    def layout(self) -> float:
        return self.quality.geodesic_correlation

    @property
    def overall(self) -> float:
        """√(neighbour recall × geodesic correlation).

        Either alone picks wrongly: t-SNE keeps the neighbours of a sheet that it tears apart, and
        Isomap keeps the layout of clusters that it piles up.
        """
        return math.sqrt(self.recall * max(self.layout, 0))

    @property
    def scores(self) -> dict[str, float]:
        return {"overall": self.overall} | self.quality.scores


def score_map(origin: Origin, Y: Array, neighbors: Neighbors, seed: int) -> ScoredMap:
    scores = quality(neighbors, Y, NEIGHBORS, n_samples=_RANKED, random_state=seed)
    return ScoredMap(origin, Y, scores, distortion(neighbors, Y, NEIGHBORS, random_state=seed))


def ranked(maps: list[ScoredMap]) -> list[ScoredMap]:
    """Flat maps from best to worst, then the 3-D ones, whose extra room is an unfair advantage."""
    waiting, ordered = list(maps), []
    while waiting:
        rivals = [one for one in waiting if not one.is_3d] or waiting
        top = max(one.overall for one in rivals)
        ordered.append(next(one for one in rivals if one.overall >= top - _TIE))
        waiting = [one for one in waiting if one is not ordered[-1]]
    return ordered
