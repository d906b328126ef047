"""The main job: from data to ranked maps and a report."""

import html
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from beltrami.formats.atomic import atomic
from beltrami.graph.graph import Graph
from beltrami.neighbors.metrics import MetricLike, check_metric
from beltrami.neighbors.neighbors import Neighbors, as_cloud, find_neighbors
from beltrami.report.page import render
from beltrami.report.results import Report
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.devices import using
from beltrami.runtime.errors import check_count
from beltrami.runtime.seeds import RandomState, as_seed
from beltrami.runtime.threads import threads
from beltrami.tables.preparation import Prepared
from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table
from beltrami.workflows.exploration.assembly import assemble
from beltrami.workflows.exploration.attempts import Attempts
from beltrami.workflows.exploration.columns import Columns
from beltrami.workflows.exploration.foreign import foreign_maps
from beltrami.workflows.exploration.images import image_layout, parse_shape
from beltrami.workflows.exploration.planning import asked_plans, default_plans, search_width
from beltrami.workflows.exploration.ranking import ranked_maps
from beltrami.workflows.exploration.settings import Settings
from beltrami.workflows.exploration.survey import Survey, survey

# Below this many distinct rows, no score or finding would mean anything.
_FEWEST = 5


@dataclass(frozen=True, repr=False, eq=False)
class Exploration:
    """What ``explore`` found. In Jupyter it displays as the report.

    Attributes:
        maps: Coordinates by name, best first, such as ``maps["tsne"]`` or ``maps["isomap_3d"]``.
            Each has a row for every row of the input, with NaN for those without measurements.
        scores: A pandas DataFrame with a row for each map: ``overall``, which ranks them, and the
            scores of ``quality``.
        left_out: Why each other method is absent, by its title.
        cautions: What any step warned of, by its title.
        rows: The positions of the input's rows that had measurements.
        survey: The ``dimension``, ``topology``, ``clustering`` and ``outliers`` of those rows.
        report: The page's content.
    """

    maps: dict[str, Array]
    scores: Any
    left_out: dict[str, str]
    cautions: dict[str, str]
    rows: Array
    survey: Survey
    report: Report
    _inputs: tuple[Path, ...] = field(default=())

    @property
    def best(self) -> str:
        """The name of the most faithful flat map."""
        return next(iter(self.maps))

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report: one file that works offline, and that contains the data's rows."""
        path = Path(path).expanduser()
        if path.exists() and any(one.exists() and path.samefile(one) for one in self._inputs):
            raise ValueError(f"The output {path} is also an input. Choose another name.")
        page = render(self.report)
        with atomic(path) as temporary:
            temporary.write_bytes(page.encode("utf-8", "replace"))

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


def _names(given: Any) -> list[str]:
    return [given] if isinstance(given, str) else [str(name) for name in given]


def explore_prepared(
    prepared: Prepared,
    settings: Settings,
    *,
    methods: str | Sequence[str] | None = None,
    embedding: Any = None,
    image_shape: str | tuple[int, ...] | None = None,
    transpose: bool = False,
    color: str | None = None,
    announce: Callable[[str], None] = lambda step: None,
    inputs: tuple[Path, ...] = (),
) -> Exploration:
    """``explore``, from features. ``announce`` is told the title of each step as it starts."""
    import pandas as pd

    plans = asked_plans(methods)
    layout = image_layout(prepared, parse_shape(image_shape), transpose)
    given = settings.metric == "precomputed"
    columns = Columns(prepared, "pixels" if layout else "distances" if given else "measurements")
    colour = None if color is None else columns.find(color)
    foreign = foreign_maps(embedding, prepared)
    k = max(search_width(plans, len(prepared.rows)), settings.neighbors or 0)

    announce("Neighbours")
    neighbors = find_neighbors(prepared.X, k, metric=settings.metric, random_state=settings.seed)
    cloud = as_cloud(neighbors, k)
    if cloud.n_points < _FEWEST:
        raise ValueError(
            f"{prepared.table.name} has only {cloud.n_points} different rows, which is too few to "
            f"have a shape. Give at least {_FEWEST}."
        )
    attempts = Attempts(announce)
    found = survey(neighbors, settings.seed, attempts)
    if plans is None:
        plans, skipped = default_plans(cloud, found.dimension, found.topology)
        attempts.left_out |= skipped
    maps = ranked_maps(neighbors, plans, foreign, settings, attempts)
    announce("Report")
    return Exploration(
        {one.name: prepared.spread(one.coordinates) for one in maps},
        pd.DataFrame.from_dict({one.name: one.scores for one in maps}, orient="index"),
        attempts.left_out,
        attempts.cautions,
        prepared.rows,
        found,
        assemble(columns, neighbors, found, maps, layout, colour, settings, attempts),
        inputs,
    )


def explore(
    data: Data,
    *,
    methods: str | Sequence[str] | None = None,
    embedding: Any = None,
    image_shape: str | tuple[int, ...] | None = None,
    transpose: bool = False,
    color: str | None = None,
    columns: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    scale: str = "auto",
    metric: MetricLike = "euclidean",
    n_neighbors: int | None = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    backend: str = "auto",
    device: str | None = None,
    **reading: Any,
) -> Exploration:
    """Measure the data's shape, try the methods on one neighbour search, and rank their maps.

    A map's rank follows √(neighbour recall × geodesic correlation), so it must keep both what is
    near and what is far. A method that fails, or is slow at this size, is left out with a reason.

    Args:
        data: An array, a pandas or Polars DataFrame, an AnnData, or the path of a file.
        methods: Names such as ``"umap"``, or ``"isomap_3d"`` for three dimensions. By default,
            those that suit the data.
        embedding: A map made elsewhere, to score beside these: an array, a file or a key of an
            AnnData's ``obsm``; or a list of those, or a dict of them by title.
        image_shape: (height, width) or (height, width, 3), if each row is a picture.
        transpose: Whether the pictures are stored column by column.
        color: The column to colour by at first. By default, the one that the maps show best.
        columns: The features of a table. By default, its columns of measurements.
        ignore: Columns that are only carried along.
        scale: ``auto``, ``standard`` or ``none``.
        metric: As in ``find_neighbors``.
        n_neighbors: For each method that takes it; by default each has its own.
        random_state: Seeds every step, so that the same call gives the same report.
        n_jobs: The number of threads; all cores by default.
        backend: With ``device``, where the heavy steps run; as in ``find_neighbors``.
        device: See ``backend``.
        **reading: How to read a file: ``sep``, ``decimal``, ``encoding``, ``header``, ``sheet``,
            ``use`` and ``missing``, as on the command line.

    Examples:
        >>> from sklearn.datasets import make_swiss_roll
        >>> result = explore(make_swiss_roll(1000, random_state=0)[0], methods=["pca", "isomap"])
        >>> result.best, result.maps["isomap"].shape
        ('isomap', (1000, 2))
    """
    if isinstance(data, Neighbors | Graph):
        raise ValueError(
            f"explore describes rows and columns, and a {type(data).__name__} has lost them. "
            "Pass the data itself, or its distances with metric='precomputed'."
        )
    if n_neighbors is not None:
        check_count("n_neighbors", n_neighbors)
    paths = (Path(data).expanduser().absolute(),) if isinstance(data, str | os.PathLike) else ()
    features: dict[str, Any] = {
        "columns": _names(columns),
        "ignore": _names(ignore),
        "scale": scale,
    }
    settings = Settings(
        file=paths[0].name if paths else None,
        reading=reading,
        features=features,
        metric=check_metric(metric),
        neighbors=n_neighbors,
        seed=as_seed(random_state),
        backend=backend,
        device=device,
    )
    with threads(n_jobs), using(backend, device):
        return explore_prepared(
            prepare(read_table(data, **reading), **features, metric=settings.metric),
            settings,
            methods=methods,
            embedding=embedding,
            image_shape=image_shape,
            transpose=transpose,
            color=color,
            inputs=paths,
        )
