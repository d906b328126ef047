"""What a report shows, as plain values. Arrays have one entry for each row that is drawn."""

from dataclasses import dataclass, field
from typing import Any

from beltrami.formats.columns import Column as Cells
from beltrami.report.charts import Chart
from beltrami.runtime.arrays import Array


@dataclass(frozen=True)
class Finding:
    """One of the statements that open the page. ``anchor`` is the panel that has its evidence."""

    topic: str
    headline: str
    detail: str
    anchor: str


@dataclass(frozen=True)
class Figure:
    """A chart among the evidence, where they are in order of ``place``.

    With ``map``, a place among the maps, it is shown only while that map is.
    """

    name: str
    title: str
    caption: str
    chart: Chart
    place: int
    map: int | None = None


@dataclass(frozen=True, kw_only=True)
class Content:
    """What one section puts on the page.

    Attributes:
        notes: Lines for the list of what was done.
        values: What its template needs.
        by_row: Arrays for the page's scripts, which find each in ``data`` under its key.
        packed: Other data for them, in the forms of ``packing``.
        columns: The features that it mentions. The page holds these before the others.
    """

    findings: list[Finding] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    by_row: dict[str, Array | None] = field(default_factory=dict)
    packed: dict[str, Any] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Column:
    """One of the user's columns: its ``cells`` as text, its ``numbers``, or both.

    ``position`` is its place in the table. ``graded`` asks for a colour scale, not categories.
    The numbers of a ``dated`` column are days since 1970.
    """

    name: str
    position: int
    feature: bool
    graded: bool
    cells: Cells | None = None
    numbers: Array | None = None
    dated: bool = False
    role: str = ""


@dataclass(frozen=True)
class Recipe:
    """How to make a map again. There is no ``command`` for data that came from no file."""

    command: str | None
    code: str


@dataclass(frozen=True)
class Origin:
    """What made a map: the words of its method's entry in the registry, and its recipe.

    A map that was made elsewhere has no recipe. ``guides`` are lines to draw under the rows, such
    as meridians: each an array of points in the map's coordinates.
    """

    name: str
    title: str
    short_title: str
    about: str
    caveat: str = ""
    recipe: Recipe | None = None
    guides: list[Array] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class MapView(Origin):
    """A map, its scores, and what it does to each row.

    ``axes`` lists, for each axis, the columns that it follows and their rank correlations.
    ``categories`` are those of them that stand for one value of a category.
    ``kept``, ``area`` and ``angle`` are as in ``quality`` and ``distortion``.
    """

    verdict: str
    coordinates: Array
    scores: dict[str, float]
    kept: Array
    area: Array
    angle: Array
    axes: list[list[tuple[str, float]]]
    categories: set[str]


@dataclass(frozen=True)
class Report:
    """Everything on the page.

    Attributes:
        sections: Each section's content, by its name.
        maps: Best first, with the 3-D maps after the flat ones.
        left_out: The title of each method or measurement that is absent, and why.
        n_rows: How many rows were analysed; fewer may be drawn.
        n_measured: How many could have been. It is more where a sample was analysed.
        row_word: What the user calls a row's number: "line" in a text file, else "row".
        neighbors: (n, k) each row's nearest in the data, nearest first; −1 for one not drawn.
        copies: How many other rows equal each.
        label_columns: The two headings that ``label`` looks for in a file of labels.
        time: The column that ``path`` follows.
        columns: The most useful first, since the page may not have room for all.
        n_columns: How many the data has, with those that are not in ``columns``.
        colour: The column to colour by at first, or None for the clusters.
        pictures: (n, height, width, channels) the rows as images.
        path: The drawn rows in order of time, if the user named a column for it.
        is_old: Whether each row is from the earlier file of ``against``, where it has its number.
    """

    title: str
    sections: dict[str, Content]
    maps: list[MapView]
    left_out: list[tuple[str, str]]
    n_neighbors: int
    n_rows: int
    n_measured: int
    row_word: str
    row_numbers: Array
    neighbors: Array
    copies: Array
    label_columns: list[str]
    time: str | None
    columns: list[Column]
    n_columns: int
    colour: str | None
    pictures: Array | None
    path: Array | None = None
    is_old: Array | None = None

    @property
    def findings(self) -> list[Finding]:
        return [finding for content in self.sections.values() for finding in content.findings]

    @property
    def notes(self) -> list[str]:
        return [note for content in self.sections.values() for note in content.notes]

    @property
    def figures(self) -> list[Figure]:
        figures = [figure for content in self.sections.values() for figure in content.figures]
        return sorted(figures, key=lambda figure: figure.place)
