"""``explore``: from data to ranked maps and a report."""

import html
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias

import pandas as pd

from beltrami.clustering.assignment import check_cluster_count
from beltrami.formats.atomic import atomic
from beltrami.formats.options import STANDARD_STREAM
from beltrami.neighbors.neighbors import as_cloud
from beltrami.persistence.table_model import TableModel
from beltrami.report.assembly import assemble, finish_survey, start_survey
from beltrami.report.attempts import Attempts, attempting
from beltrami.report.image_layout import image_layout, parse_shape
from beltrami.report.page import page_parts, render
from beltrami.report.printed import check_figure_path
from beltrami.report.ranking import ScoredMap, ranked, score_map
from beltrami.report.results import Origin, Report
from beltrami.report.section import Subject
from beltrami.report.user_columns import Columns
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import option
from beltrami.tables.preparation import Prepared
from beltrami.tables.write import output_format
from beltrami.workflows.against import prepare_against
from beltrami.workflows.command_options import ExploreOptions
from beltrami.workflows.data_frames import as_data_frame
from beltrami.workflows.foreign_maps import foreign_maps, map_sources
from beltrami.workflows.handouts import for_all_rows, row_results, write_best_map
from beltrami.workflows.job import Job, Outcome, paths_among
from beltrami.workflows.keywords import sort_keywords
from beltrami.workflows.options import check_counts
from beltrami.workflows.outputs import check_outputs, check_table_path
from beltrami.workflows.places import place_maps
from beltrami.workflows.planning import Plan, asked_plans, default_plans, neighbors_needed
from beltrami.workflows.recipes import Recipes, without_ignored
from beltrami.workflows.registry import CLUSTERER
from beltrami.workflows.sampling import fits_at_once, sample_to_fit

# Below this many distinct rows, no score or finding would mean anything.
_FEWEST = 5
#: The estimator of each map, by the map's name.
Fitted: TypeAlias = dict[str, Any]


@dataclass(frozen=True, repr=False, eq=False)
class Exploration:
    """What ``explore`` found. In Jupyter it displays as the report.

    Attributes:
        maps: Coordinates by name, best first, such as ``maps["tsne"]`` or ``maps["isomap_3d"]``.
            Each has a row for every row of the input, with NaN for those not in ``rows``.
        scores: A pandas DataFrame with a row for each map: ``overall``, which ranks them, and the
            scores of ``quality``.
        left_out: Why each other method is absent, by its title.
        cautions: What any step warned of, by its title.
        rows: The positions of the input's rows that had measurements, or of the ``sample`` of them.
        survey: The ``dimension``, ``topology``, ``clustering`` and ``outliers`` of those rows,
            and their ``angles`` along any loops: radians under "angle" and "angle_2", or "phase".
        report: The page's content.
        table: A pandas DataFrame of the input's rows and columns, with the best map as ``dim_1``
            and ``dim_2``, ``cluster``, ``cluster_name``, ``trust`` (the share of the row's
            neighbours that the map keeps), ``oddness`` (odd above 3) and any angles.
    """

    maps: dict[str, Array]
    scores: Any
    left_out: dict[str, str]
    cautions: dict[str, str]
    rows: Array
    survey: SimpleNamespace
    report: Report
    table: Any = None
    _inputs: tuple[Path, ...] = ()

    @property
    def best(self) -> str:
        """The name of the most faithful flat map."""
        return next(iter(self.maps))

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report: one file that works offline, and that contains the data's rows."""
        path = Path(path).expanduser()
        check_outputs([path], self._inputs)
        # A byte of a file's name that is not UTF-8 shows as an escape.
        page = [part.encode("utf-8", "backslashreplace") for part in page_parts(self.report)]
        if path == STANDARD_STREAM:
            sys.stdout.buffer.writelines(page)
            return
        with atomic(path) as temporary, temporary.open("wb") as file:
            file.writelines(page)

    def __repr__(self) -> str:
        lines = [f"  {finding.headline} {finding.detail}" for finding in self.report.findings]
        lines += [f"  {title}: {text}" for title, text in self.cautions.items()]
        return "\n".join([f"Exploration of {self.report.title}", *lines])

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Beltrami report" sandbox="allow-scripts allow-downloads" '
            'style="width: 100%; height: 860px; border: 1px solid #e1e4e9" '
            f'srcdoc="{html.escape(render(self.report))}"></iframe>'
        )


def explore(
    data: Data = None, *, methods: str | Sequence[str] | None = None, **options: Any
) -> Exploration:
    """Measure the data's shape, try the methods on one neighbour search, and rank their maps.

    A map's rank follows √(neighbour recall × geodesic correlation), so it must keep both what is
    near and what is far. A method that fails, or is slow at this size, is left out with a reason.

    Args:
        data: An array, a pandas or Polars DataFrame, an AnnData, or the path of a file.
        methods: Names such as ``"umap"``, or ``"isomap_3d"`` for three dimensions. By default,
            those that suit the data.
        **options: The command's options: those below, and how to read a file (``sep``,
            ``decimal``, ``encoding``, ``header``, ``sheet``, ``use`` and ``missing``).

    Keyword Args:
        embedding (array or str): A map made elsewhere, to score beside these: an array, a file or
            a key of an AnnData's ``obsm``; or a list of those, or a dict of them by title.
        image_shape (tuple or str): (height, width) or (height, width, 3), if rows are pictures.
        transpose (bool): Whether the pictures are stored column by column.
        color (str): The column to colour by at first. By default, the one that maps show best.
        clusters (int or str): How many clusters, or the column that holds your own groups.
        carry (list[str]): Columns that are not features, but that the report shows.
        ignore (list[str]): Columns that are not features, and that the report leaves out.
        columns (list[str]): The features of a table. This, ``categories``, ``roles``, ``scale``,
            ``lat``, ``lon``, ``rows_are``, ``time`` and ``window`` are as in ``read_features``.
        metric (str or callable): As in ``find_neighbors``.
        n_neighbors (int): For each method that takes it; by default each has its own.
        random_state (int): Seeds every step, so that the same call gives the same report.
        n_jobs (int): The number of threads; all cores by default.
        backend (str): With ``device``, where the heavy steps run; as in ``find_neighbors``.
        sample (int): Report on only this many rows; by default, only where memory is short. In
            ``result.table`` the others get a place on the best map and a cluster.
        against (array, DataFrame or str): Earlier rows to compare with. They follow the data's
            own in every result, and the column ``batch`` is ``"new"`` or ``"old"``.
        table (str): A file to write ``result.table`` to.
        figure (str): A .pdf, .svg or .png file to draw the best map in.
        output (str): An .html file to write the report to. It is checked before the work.
        save_model (str): A model file to write, with the best map and the clusters.

    Examples:
        >>> from sklearn.datasets import make_swiss_roll
        >>> result = explore(make_swiss_roll(1000, random_state=0)[0], methods=["pca", "isomap"])
        >>> result.best, result.maps["isomap"].shape
        ('isomap', (1000, 2))
    """
    own, shared = sort_keywords("explore", ExploreOptions, options | {"methods": methods})
    job = Job(data, shared)
    result, outcome = run_explore(job, own, tabled=True)
    return replace(result, table=as_data_frame(job, outcome))


def run_explore(
    job: Job,
    own: ExploreOptions,
    announce: Callable[[str], None] = lambda step: None,
    *,
    tabled: bool = False,
) -> tuple[Exploration, Outcome]:
    """The findings, and each row's results. ``announce`` is told the title of each step.

    Rows outside a sample get results only for ``own.table``, or if they are to be ``tabled``.
    """
    shared, sources = job.shared, map_sources(own.embedding)
    inputs = paths_among([job.data, own.against, *(source for _, source in sources)])
    check_counts(neighbors=own.neighbors)
    _check_paths(job, own, inputs)
    plans = asked_plans(own.methods)
    shape = parse_shape(own.images.image_shape)
    with shared.computing.active():
        if own.against is None:
            prepared, against = job.prepare(job.read()), None
        else:
            prepared, against = prepare_against(job, own.against)
        if own.table is not None:
            output_format(own.table, prepared.table)
        k = max(neighbors_needed(plans, len(prepared.rows)), own.neighbors or 0)
        # Of all the steps, the clusters take the most memory.
        sample = sample_to_fit(job, prepared, own.sample, CLUSTERER.bytes_a_row, k)
        prepared = sample.prepared
        layout = image_layout(prepared, shape, own.images.transpose)
        columns = Columns(prepared, layout, job.metric)
        colour = prepared.schema.time if against is None else against.column
        colour = colour if own.color is None else columns.find(own.color)
        clusterer = _clusterer(own.clusters, columns, shared.seed)
        on_earth = [] if plans else place_maps(prepared)
        foreign = foreign_maps(sources, prepared)

        announce("Neighbours")
        k = max(neighbors_needed(plans, len(prepared.rows)), own.neighbors or 0)
        with sample.fitting():
            neighbors = job.search(prepared, k)
        points = as_cloud(neighbors, k)
        if points.n_points < _FEWEST:
            raise ValueError(
                f"{prepared.table.name} has only {points.n_points} different rows, which is too "
                f"few to have a shape. Give at least {_FEWEST}."
            )
        subject = Subject(columns, neighbors, shared.seed, clusterer, against)
        file = job.file.name if job.file else None
        shown = without_ignored(job.shared, prepared)
        recipes = Recipes(file, shown, own.neighbors, neighbors.n_neighbors, sample.size)
        # The estimators are large, so they are kept only for a model file or rows to be placed.
        fitted: Fitted | None = {} if own.save_model or sample.size else None
        # Past its limit a method may need all the memory that its own check finds free.
        outsized = any(points.n_points > plan.method.most_points for plan in plans)
        at_once = 1 if outsized else fits_at_once(points, CLUSTERER.bytes_a_row, k)
        with attempting(at_once, announce) as attempts:
            survey, skipped = start_survey(subject, attempts), dict[str, str]()
            # No method shows places better than the Earth does, but a model file needs one.
            if not plans and (prepared.schema.geometry != "place" or own.save_model):
                plans, skipped = default_plans(points, survey["dimension"](), survey["topology"]())
            # The first map is quick, and its scores measure the data for all the others. Of those,
            # the slowest are listed last, and start early so as not to end alone.
            started = {
                plan.name: attempts.start(
                    plan.title, partial(_made, subject, plan, recipes, fitted)
                )
                for plan in [*plans[:1], *reversed(plans[1:])]
            }
            found = finish_survey(subject, attempts, survey)
            attempts.left_out |= skipped
            tried = {plan.title: started[plan.name]() for plan in plans}
        maps = _ranked_maps(subject, tried, on_earth, foreign, attempts)

        announce("Report")
        name = prepared.table.name  # Data in memory is called "the table" or "the array".
        title = name if file or shared.demo else name.replace("the", "Your", 1)
        result = Exploration(
            {one.origin.name: prepared.spread(prepared.alike(one.coordinates)) for one in maps},
            pd.DataFrame.from_dict({one.origin.name: one.scores for one in maps}, orient="index"),
            attempts.left_out,
            attempts.cautions,
            prepared.rows,
            found,
            assemble(title, subject, found, maps, colour, attempts, len(sample.whole.rows)),
            _inputs=tuple(path.absolute() for path in inputs),
        )
        model = _best_model(prepared, subject, maps, fitted or {}) if own.save_model else None
        outcome = everyone = row_results(subject, found, maps[0], result.report)
        if tabled or own.table is not None:
            everyone = for_all_rows(outcome, sample, (fitted or {}).get(result.best), clusterer)
        with job.saving(model, own.save_model):
            if shared.output is not None:
                result.to_html(shared.output)
            _tell_findings(job, result.report)
            if own.table is not None:
                job.write_table(everyone, own.table)
            if own.figure is not None:
                write_best_map(result.report, own.figure)
                job.say(f"Drew {maps[0].title} in {own.figure}.")
    return result, everyone


def _clusterer(wanted: str | None, columns: Columns, seed: int) -> Any:
    """An estimator, or the name of the user's column. A whole number is always a count."""
    if wanted is None:
        return CLUSTERER.build(seed)
    if re.fullmatch(r"[+-]?[0-9]+", wanted):
        check_counts(clusters=int(wanted))
        check_cluster_count(int(wanted), len(columns.prepared.rows))
        return CLUSTERER.build(seed, clusters=int(wanted))
    name = columns.prepared.table.find(wanted, option("clusters"))
    if name not in columns.prepared.schema.roles:
        raise ValueError(
            f"{option('clusters')} needs {name!r}, which {option('ignore')} leaves out."
        )
    return name


def _check_paths(job: Job, own: ExploreOptions, inputs: list[Path]) -> None:
    """Refuse, before the work, any output that could not be written."""
    path = job.shared.output
    if (
        path is not None
        and path != STANDARD_STREAM
        and path.suffix.lower() not in (".html", ".htm")
    ):
        raise ValueError(
            f"The report is a web page, so {path.name} should end in .html. "
            f"For a table of coordinates, pass {option('table')}."
        )
    outputs = [path, own.table, own.figure]
    if outputs.count(STANDARD_STREAM) > 1:
        raise ValueError("Only one output can go to standard output.")
    if own.table is not None:
        check_table_path(own.table)
    if own.figure is not None:
        check_figure_path(own.figure)
    check_outputs(outputs, inputs)
    job.check_model(own.save_model, outputs, inputs)


def _ranked_maps(
    subject: Subject,
    tried: dict[str, ScoredMap | None],
    on_earth: list[tuple[Origin, Array]],
    foreign: dict[str, Array],
    attempts: Attempts,
) -> list[ScoredMap]:
    """The maps that were made, those ``on_earth`` and the ``foreign`` ones, best first."""
    maps = [one for one in tried.values() if one is not None]
    maps += [score_map(origin, Y, subject.neighbors, subject.seed) for origin, Y in on_earth]
    for title, Y in foreign.items():
        while any(title in (one.origin.name, one.origin.title) for one in maps):
            title += " (given)"
        origin = Origin(title, title, title, about="was made elsewhere.")
        maps.append(score_map(origin, Y, subject.neighbors, subject.seed))
    if not maps:
        title = next(iter(tried))
        raise ValueError(f"No map could be made. {title}: {attempts.left_out[title]}")
    return ranked(maps)


def _made(subject: Subject, plan: Plan, recipes: Recipes, fitted: Fitted | None) -> ScoredMap:
    method = plan.method
    estimator = method.build(subject.seed, dims=plan.dims, neighbors=recipes.neighbors)
    Y = estimator.fit_transform(subject.neighbors)
    if fitted is not None:
        fitted[plan.name] = estimator
    origin = Origin(
        plan.name, plan.title, plan.short_title, method.about, method.caveat, recipes.of(plan)
    )
    return score_map(origin, Y, subject.neighbors, subject.seed)


def _best_model(
    prepared: Prepared, subject: Subject, maps: list[ScoredMap], fitted: Fitted
) -> TableModel:
    """The best of the maps that were made here, with the clusters if they were measured."""
    names = [one.origin.name for one in maps if one.origin.name in fitted]
    if not names:
        raise ValueError(f"No map could be made, so {option('save_model')} has none to write.")
    clusterer = subject.clusterer if hasattr(subject.clusterer, "labels_") else None
    return TableModel(names[0], prepared.schema, fitted[names[0]], clusterer=clusterer)


def _tell_findings(job: Job, report: Report) -> None:
    job.say(*[note for note in report.notes if note not in job.notes])
    job.say(*(f"Left out {titles}. {reason}" for titles, reason in report.left_out))
    # The notes have already told what the first finding does: which data was used.
    job.say(*(finding.headline for finding in report.findings[1:]))
    if job.shared.output not in (None, STANDARD_STREAM):
        job.say(f"Wrote {job.shared.output}. Open it in a browser. It contains rows of your data.")
