"""Makes the maps, scores them against the data, and puts them in order."""

import math
from dataclasses import dataclass
from functools import partial

from beltrami.diagnostics.maps.distortion import Distortion, distortion
from beltrami.diagnostics.maps.quality import Quality, quality
from beltrami.neighbors.neighbors import Neighbors
from beltrami.runtime.arrays import Array
from beltrami.workflows.exploration.attempts import Attempts
from beltrami.workflows.exploration.planning import Plan
from beltrami.workflows.exploration.settings import NEIGHBORS, Settings

# Overall scores closer than this are a tie, which the simpler method wins.
_TIE = 0.002
# Ranks from this many rows give the scores to the two digits that are shown.
_RANKED = 1000


@dataclass(frozen=True)
class ScoredMap:
    """``plan`` is None for a map that was made elsewhere."""

    name: str
    title: str
    plan: Plan | None
    coordinates: Array
    quality: Quality
    distortion: Distortion

    @property
    def solid(self) -> bool:
        return bool(self.coordinates.shape[1] == 3)

    @property
    def local(self) -> float:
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
        return math.sqrt(self.local * max(self.layout, 0))

    @property
    def scores(self) -> dict[str, float]:
        return {"overall": self.overall} | self.quality.scores


def _scored(
    neighbors: Neighbors, name: str, title: str, plan: Plan | None, Y: Array, seed: int
) -> ScoredMap:
    scores = quality(neighbors, Y, NEIGHBORS, n_samples=_RANKED, random_state=seed)
    stretches = distortion(neighbors, Y, NEIGHBORS, random_state=seed)
    return ScoredMap(name, title, plan, Y, scores, stretches)


def _made(neighbors: Neighbors, plan: Plan, settings: Settings) -> ScoredMap:
    estimator = plan.method.build(dims=plan.dims, neighbors=settings.neighbors, seed=settings.seed)
    Y = estimator.fit_transform(neighbors)
    return _scored(neighbors, plan.name, plan.title, plan, Y, settings.seed)


def _in_order(maps: list[ScoredMap]) -> list[ScoredMap]:
    """Flat maps from best to worst, then the 3-D ones, whose extra room is an unfair advantage."""
    waiting, ordered = list(maps), []
    while waiting:
        rivals = [one for one in waiting if not one.solid] or waiting
        top = max(one.overall for one in rivals)
        ordered.append(next(one for one in rivals if one.overall >= top - _TIE))
        waiting = [one for one in waiting if one is not ordered[-1]]
    return ordered


def ranked_maps(
    neighbors: Neighbors,
    plans: list[Plan],
    foreign: dict[str, Array],
    settings: Settings,
    attempts: Attempts,
) -> list[ScoredMap]:
    """The maps of ``plans`` that succeed, and the ``foreign`` ones, best first."""
    tried = [attempts.run(plan.title, partial(_made, neighbors, plan, settings)) for plan in plans]
    maps = [one for one in tried if one is not None]
    for title, Y in foreign.items():
        while any(title in (one.name, one.title) for one in maps):
            title += " (given)"
        maps.append(_scored(neighbors, title, title, None, Y, settings.seed))
    if not maps:
        title = plans[0].title
        raise ValueError(f"No map could be made. {title}: {attempts.left_out[title]}")
    return _in_order(maps)
