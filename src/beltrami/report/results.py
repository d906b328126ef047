"""What a report shows, as plain values. Arrays have one entry for each row that is drawn."""

from dataclasses import dataclass

from beltrami.formats.columns import Column as Cells
from beltrami.runtime.arrays import Array


@dataclass(frozen=True)
class Finding:
    """One of the statements that open the page. ``section`` is where the evidence for it is."""

    topic: str
    headline: str
    detail: str
    section: str


@dataclass(frozen=True)
class Column:
    """One of the user's columns: its ``cells`` as text, its ``numbers``, or both.

    ``position`` is its place in the table. ``graded`` asks for a colour scale, not categories.
    """

    name: str
    position: int
    feature: bool
    graded: bool
    cells: Cells | None = None
    numbers: Array | None = None


@dataclass(frozen=True)
class Recipe:
    """How to make a map again. There is no ``command`` for data that came from no file."""

    command: str | None
    code: str


@dataclass(frozen=True)
class MapView:
    """A map, its scores, and what it does to each row.

    ``axes`` lists, for each axis, the columns that it follows and their rank correlations.
    ``kept``, ``area`` and ``angle`` are as in ``quality`` and ``distortion``.
    """

    name: str
    title: str
    about: str
    verdict: str
    coordinates: Array
    scores: dict[str, float]
    kept: Array
    area: Array
    angle: Array
    shepard: Array
    axes: list[list[tuple[str, float]]]
    recipe: Recipe | None


@dataclass(frozen=True)
class Trait:
    """A column that sets a cluster apart, with its medians in the user's units."""

    column: str
    auc: float
    inside: float
    outside: float


@dataclass(frozen=True)
class Cluster:
    """``size`` and ``share`` count all rows, drawn or not. ``matches`` are carried values."""

    size: int
    share: float
    matches: list[str]
    traits: list[Trait]


@dataclass(frozen=True)
class OddRow:
    """``index`` is the row's place among those drawn, and ``alike`` those of its neighbours."""

    index: int
    score: float
    reason: str
    alike: list[int]


@dataclass(frozen=True)
class Scales:
    """The dimension found in subsamples of each size. ``chosen`` is None without a plateau."""

    sizes: Array
    dimensions: Array
    chosen: int | None


@dataclass(frozen=True)
class Diagram:
    """Births and deaths of loops and of voids, and which of them were counted as real."""

    lives: list[Array]
    counted: list[Array]


@dataclass(frozen=True)
class Report:
    """Everything on the page. What could not be measured is None.

    Attributes:
        maps: Best first, with the 3-D maps after the flat ones.
        left_out: The title of each method or measurement that is absent, and why.
        n_rows: How many rows were analysed; fewer may be drawn.
        row_word: What the user calls a row's number: "line" in a text file, else "row".
        columns: The most useful first, since the page may not have room for all.
        n_columns: How many the data has, with those that are not in ``columns``.
        colour: The column to colour by at first, or None for the clusters.
        pictures: (n, height, width, channels) the rows as images.
        labels: Each row's cluster, from 0.
        clusters: The largest of the ``n_clusters``.
        sure_of_clusters: Whether the clusters are clear, and not just the best split there is.
    """

    title: str
    summary: str
    findings: list[Finding]
    notes: list[str]
    maps: list[MapView]
    left_out: list[tuple[str, str]]
    n_neighbors: int
    n_rows: int
    row_word: str
    row_numbers: Array
    columns: list[Column]
    n_columns: int
    colour: str | None
    pictures: Array | None
    labels: Array | None
    n_clusters: int
    clusters: list[Cluster]
    sure_of_clusters: bool
    oddness: Array | None
    n_odd: int
    odd_rows: list[OddRow]
    spectrum: Array | None
    scales: Scales | None
    diagram: Diagram | None
