"""Runs the sections: first their measurements, then, once there are maps, their descriptions."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from beltrami.neighbors.points import Points
from beltrami.report.attempts import Attempts
from beltrami.report.ranking import NEIGHBORS, ScoredMap
from beltrami.report.results import MapView, Report
from beltrami.report.section import Study, Subject
from beltrami.report.sections import SECTIONS
from beltrami.report.sections.distortion import verdict
from beltrami.report.wording import joined
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.tables.answers import LABEL, ROW
from beltrami.tables.write import free_names

#: A page holds at most this many rows, which a browser opens in a few seconds.
MOST_DRAWN = 1_000_000


def start_survey(subject: Subject, attempts: Attempts) -> dict[str, Callable[[], Any]]:
    """Start each section's measurement. Under the section's name is what waits for it."""
    return {
        section.name: attempts.start(section.title, partial(section.measure, subject))
        for section in SECTIONS
        if section.measure is not None
    }


def finish_survey(
    subject: Subject, attempts: Attempts, started: dict[str, Callable[[], Any]]
) -> SimpleNamespace:
    """Each section's measurement of the data, under the section's name; None where it failed."""
    found = SimpleNamespace()
    for section in SECTIONS:
        if section.measure is not None:
            wait = started[section.name]
        elif section.derive is not None:
            wait = attempts.start(section.title, partial(section.derive, subject, found))
        else:
            continue
        setattr(found, section.name, wait())
    return found


def assemble(
    title: str,
    subject: Subject,
    found: SimpleNamespace,
    maps: list[ScoredMap],
    colour: str | None,
    attempts: Attempts,
    n_measured: int,
) -> Report:
    """``found`` is the survey, and ``colour`` the column that the user chose, if any.

    ``n_measured`` counts the input's rows with measurements, of which the subject may be a sample.
    """
    columns = subject.columns
    drawn = _drawn_rows(len(columns.prepared.rows), found, subject.seed)
    colour = colour or columns.best_colouring(subject.neighbors.cloud)
    study = Study(
        **vars(subject), found=found, maps=maps, drawn=drawn, colour=colour, attempts=attempts
    )
    sections = {section.name: section.describe(study) for section in SECTIONS}
    views = [_view(one, study) for one in maps]

    along_axes = [name for view in views for axis in view.axes for name, _ in axis]
    clustered = found.clustering is not None and found.clustering.labels is not None
    if colour is None and along_axes and not clustered:
        colour = columns.column_of(along_axes[0])
    mentioned = {name for content in sections.values() for name in content.columns}
    layout, times, against = columns.image_layout, columns.prepared.times, subject.against
    cloud, table = subject.neighbors.cloud, columns.prepared.table
    return Report(
        title=title,
        sections=sections,
        maps=views,
        left_out=_by_reason(attempts.left_out),
        n_neighbors=maps[0].quality.n_neighbors,
        n_rows=len(columns.prepared.rows),
        n_measured=n_measured,
        row_word=columns.row_word,
        row_numbers=columns.row_numbers[drawn],
        neighbors=_drawn_neighbors(cloud, drawn),
        copies=cloud.counts[cloud.inverse[drawn]] - 1,
        label_columns=[free_names([name], table.columns)[0] for name in (ROW, LABEL)],
        time=columns.prepared.schema.time,
        columns=columns.for_page(drawn, {colour or "", *along_axes, *mentioned}),
        n_columns=columns.count,
        colour=colour,
        pictures=None if layout is None else layout.pictures(columns.original, drawn),
        path=None if times is None else np.argsort(times[drawn], kind="stable"),
        is_old=None if against is None else against.is_old(columns.prepared.rows[drawn]),
    )


def _drawn_rows(n: int, found: SimpleNamespace, seed: int) -> Array:
    """All rows, or a sample that has those the sections list; in order."""
    if n <= MOST_DRAWN:
        return np.arange(n)
    wanted = np.empty(0, int)
    for section in SECTIONS:
        measured = getattr(found, section.name, None)
        if section.must_draw is not None and measured is not None:
            wanted = np.union1d(wanted, section.must_draw(measured))
    others = np.delete(np.arange(n), wanted)
    return np.union1d(wanted, others[sample(len(others), MOST_DRAWN - len(wanted), seed)])


def _drawn_neighbors(cloud: Points, drawn: Array) -> Array:
    """Each drawn row's nearest, as places among the drawn rows. One row stands for its copies."""
    points = cloud.inverse[drawn]
    place = np.full(cloud.n_points, -1, np.int32)
    place[points[::-1]] = np.arange(len(drawn))[::-1]
    known = np.isfinite(cloud.distances[:, :NEIGHBORS])
    near = np.where(known, place.take(cloud.indices[:, :NEIGHBORS], mode="clip"), -1)
    return np.asarray(near[points])


def _view(one: ScoredMap, study: Study) -> MapView:
    caution = study.attempts.cautions.get(one.title, "")
    axes, column_of = study.columns.followed_by(one.coordinates), study.columns.column_of
    return MapView(
        **vars(one.origin),
        verdict=f"{verdict(one)} {caution}".strip(),
        coordinates=one.coordinates[study.drawn],
        scores=one.scores,
        kept=one.quality.per_point[study.drawn],
        area=one.distortion.area[study.drawn],
        angle=one.distortion.angle[study.drawn],
        axes=axes,
        categories={name for axis in axes for name, _ in axis if column_of(name) != name},
    )


def _by_reason(left_out: dict[str, str]) -> list[tuple[str, str]]:
    """The titles that are absent for the same reason, joined, each with that reason."""
    titles: dict[str, list[str]] = {}
    for title, reason in left_out.items():
        titles.setdefault(reason, []).append(title)
    return [(joined(some), reason) for reason, some in titles.items()]
