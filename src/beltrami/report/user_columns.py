"""The user's columns as the report uses them: to colour by, and to name what an axis follows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from beltrami.base.null import Provenance
from beltrami.diagnostics.rank_scores import rank_scores
from beltrami.formats.columns import as_text
from beltrami.graph.kernels import dense
from beltrami.neighbors.points import Points
from beltrami.report.image_layout import ImageLayout
from beltrami.report.palettes import MOST_CATEGORIES
from beltrami.report.results import Column
from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.seeds import sample
from beltrami.tables.answers import row_numbers
from beltrami.tables.encoders.category import Category
from beltrami.tables.preparation import Prepared
from beltrami.tables.read import read_table
from beltrami.tables.rules.families import BLOCK
from beltrami.tables.table import Table, at_rows
from beltrami.tables.windows import read_days

# Rows behind each correlation and spread: enough for two digits.
_ROWS = 2000
# The most features that are looked at or offered to the page: a usual count of variable genes.
_MOST_FEATURES = 2000
# The most cells of features that are offered: more could not fit in a page, however they compress.
_MOST_CELLS = 40_000_000
# The spread of features is judged from fewer rows for each further so many features.
_WIDE = 5000
# Pixels are offered as columns too, for the download, when they are this few.
_FEW_PIXELS = 500_000
# An axis follows a column from this rank correlation, which is plain to see on a map.
_FOLLOWS = 0.5
# The columns named for one axis: as many as fit on a line.
_NAMED = 3
# A carried column colours the first view if neighbours agree in it this much beyond chance.
_AGREEMENT = 0.2
# Within this share of the best, the earliest classes win: clusters are added after the facts.
_NEARLY = 0.7
# Arrow types whose cells the page can write out from their numbers.
_EXACT_TYPES = ("double", "float", "uint8", "int32")
_NO_DESCRIPTION = ("id", "empty", "constant", "vectors", "lists", "prose")


def _finite(values: Array) -> Array:
    return np.where(np.isinf(values), np.nan, values.astype(float))


@dataclass(frozen=True)
class Columns:
    """Rows are numbered as in ``prepared.X``. ``image_layout`` is None unless they are pictures."""

    prepared: Prepared
    image_layout: ImageLayout | None
    metric: object

    @property
    def kind(self) -> Literal["measurements", "pixels", "distances", "vectors"]:
        """What the features are."""
        if self.image_layout is not None:
            return "pixels"
        if self.metric == "precomputed":
            return "distances"
        schema = self.prepared.schema
        # An array without names beside a free text holds that text's embeddings.
        unnamed = self.prepared.original_names is None and self.prepared.table.annotated is None
        embedded = unnamed and "prose" in schema.roles.values()
        return "vectors" if embedded or schema.geometry in ("vectors", "text") else "measurements"

    @property
    def count(self) -> int:
        """How many columns the data has. Distances to the other rows are not columns."""
        prepared = self.prepared
        if self.kind == "distances":
            return len(prepared.shown)
        in_table = prepared.table.matrix is None
        return len(prepared.shown) + (
            len(prepared.schema.features) if in_table else self.original.shape[1]
        )

    @property
    def row_word(self) -> str:
        """What the user calls a row's number."""
        table = self.prepared.table
        return "line" if table.sep and table.lines is not None else "row"

    @property
    def provenance(self) -> Provenance:
        """What a null needs to know of the features."""
        prepared = self.prepared
        gaps = None if prepared.gaps is None else prepared.gaps[:, prepared.sources]
        if prepared.separate_columns:
            return Provenance(prepared.sources, gaps=gaps)
        return Provenance(is_geometry=True, gaps=gaps)

    @cached_property
    def row_numbers(self) -> Array:
        return row_numbers(self.prepared.table)[self.prepared.rows]

    @property
    def are_measurements(self) -> bool:
        """Whether single features mean something to a reader."""
        return self.kind == "measurements"

    @property
    def are_components(self) -> bool:
        """Whether the features are mixtures of the columns that ``original`` has."""
        return self.genes is not None or self.prepared.schema.geometry == "counts"

    @cached_property
    def genes(self) -> Table | None:
        """An AnnData's named measurements, where the features are unnamed components of them.

        They then stand in for the features in every description.
        """
        table = self.prepared.table
        if table.annotated is None or table.matrix_names or table.annotated.X is None:
            return None
        return read_table(table.annotated, use="X") if self.are_measurements else None

    @cached_property
    def original(self) -> Any:
        """The features in the user's units. Gaps are NaN, and a category is 0 or 1 by value."""
        if self.genes is None:
            return self.prepared.original(estimates=self.kind == "pixels")
        return at_rows(self.genes.matrix, self.prepared.rows)

    @cached_property
    def sampled_rows(self) -> Array:
        return sample(len(self.prepared.rows), _ROWS, 0)

    def feature_name(self, j: int) -> str:
        """The name of a column of ``original``."""
        if j in self.categories:
            return ": ".join(self.categories[j])
        names = self._names
        key = self.prepared.table.matrix_key
        return names[j] if names else f"{key}[{j}]" if key else f"column {j}"

    def place_of(self, source: str) -> int | None:
        """The column of ``original`` that holds a source, if that is one plain measurement."""
        names = self.prepared.original_names or self.prepared.source_names
        plain = self.are_measurements and not self.are_components and source in names
        return names.index(source) if plain else None

    @cached_property
    def _names(self) -> list[str] | None:
        return self.genes.matrix_names if self.genes else self.prepared.original_names

    @cached_property
    def categories(self) -> dict[int, tuple[str, str]]:
        """For the columns of ``original`` that mark a value of a category: its column and value."""
        found: dict[int, tuple[str, str]] = {}
        start = 0
        for encoder in getattr(self.prepared.schema.encoding, "encoders", ()):
            count = len(encoder.original_names)
            if isinstance(encoder, Category):
                values = enumerate(encoder.labels[-count:], start)
                found |= {j: (encoder.name, value) for j, value in values}
            start += count
        return found

    def column_of(self, name: str) -> str:
        """The user's column that a ``feature_name`` belongs to."""
        return self._owners.get(name, name)

    @cached_property
    def _owners(self) -> dict[str, str]:
        return {self.feature_name(j): column for j, (column, _) in self.categories.items()}

    def find(self, name: str) -> str:
        """The column that the user named to colour by."""
        features = map(self.feature_name, range(self.original.shape[1]))
        if self.kind != "vectors" and name in features:
            return self.column_of(name)
        found = self.prepared.table.find(name, option("color"))
        if found not in self.prepared.schema.roles:
            raise ValueError(
                f"{option('color')} needs {found!r}, which {option('ignore')} leaves out."
            )
        return found

    @cached_property
    def carried(self) -> dict[str, Array]:
        """Carried columns that may describe a group: floats if graded, else labels. No ids."""
        table, rows, described = self.prepared.table, self.prepared.rows, {}
        for name in self.prepared.shown:
            graded = self.is_graded(name)
            dated = name == self.prepared.schema.time and not graded
            if self.prepared.roles[name] not in _NO_DESCRIPTION and not dated:
                values = _finite(table.numbers[name].values) if graded else table.labels(name)
                described[name] = values[rows]
        return described

    def is_graded(self, name: str) -> bool:
        """Whether a column holds amounts. A few whole numbers that often repeat are classes."""
        read, role = self.prepared.table.numbers[name], self.prepared.schema.roles[name]
        if self.prepared.roles[name] == "feature":
            return role not in ("category", "prose")
        if name == self.prepared.schema.time:
            return read.count > len(read.words)
        if read.form != "number" or len(read.words) or role in ("id", "class", "empty"):
            return False
        values = np.unique(read.values[np.isfinite(read.values)])
        few = len(values) <= min(MOST_CATEGORIES, max(2, read.count // 4))
        return not (few and np.all(values == np.rint(values)))

    def days(self, name: str, rows: Array) -> Array | None:
        """A column of dates at ``rows``, as days since 1970. None for any other column."""
        prepared = self.prepared
        if prepared.roles[name] == "feature" or self.is_graded(name):
            return None
        if name == prepared.schema.time and prepared.times is not None:
            return prepared.times[rows]
        read = prepared.table.numbers[name]
        if prepared.roles[name] != "date" or read.count > len(read.words):
            return None
        days = read_days(prepared.table, name, prepared.rows[rows])
        return None if np.isnan(days).all() else days

    @cached_property
    def _varying(self) -> Array:
        """Features by falling spread, and no more than are worth looking at."""
        X, prepared = self.original, self.prepared
        if not self.are_components and X.shape[1] == prepared.X.shape[1]:
            X = prepared.X
        rows = X[self.sampled_rows[:: 1 + X.shape[1] // _WIDE]].astype(float)
        rows = rows if sp.issparse(rows) else np.nan_to_num(rows)
        rows = rows / (abs(rows).max() or 1.0)
        spread = rows.power(2).mean(axis=0) if sp.issparse(rows) else rows.var(axis=0)
        return np.argsort(-spread, kind="stable")[:_MOST_FEATURES]

    @cached_property
    def _ranked(self) -> tuple[list[str], Array]:
        """The names and rank scores of all columns that an axis may follow."""
        graded = {n: v[self.sampled_rows] for n, v in self.carried.items() if v.dtype.kind == "f"}
        if (time := self.prepared.schema.time) and self.prepared.times is not None:
            graded[time] = self.prepared.times[self.sampled_rows]
        features = np.sort(self._varying) if self.are_measurements else np.empty(0, int)
        block = dense(self.original[self.sampled_rows][:, features]).astype(float)
        names = [*graded, *map(self.feature_name, features)]
        return names, rank_scores(np.column_stack([*graded.values(), block]))

    def followed_by(self, Y: Array) -> list[list[tuple[str, float]]]:
        """For each axis, the columns with the highest rank correlation, where that is high."""
        names, scores = self._ranked
        # Among many columns and few rows, some correlate by chance.
        least = max(_FOLLOWS, np.sqrt((2 * np.log(len(names) + 1) + 4) / len(self.sampled_rows)))
        followed = []
        for r in rank_scores(Y[self.sampled_rows]).T @ scores:
            by_column: dict[str, tuple[str, float]] = {}
            for j in np.argsort(-np.abs(r))[: np.sum(np.abs(r) >= least)]:
                by_column.setdefault(self.column_of(names[j]), (names[j], float(r[j])))
            followed.append(list(by_column.values())[:_NAMED])
        return followed

    def best_colouring(self, points: Points) -> str | None:
        """The carried column in which neighbours agree most. Classes come before numbers."""
        others = points.first[points.indices[points.inverse[self.sampled_rows], 0]]
        classes, numbers = {}, {}
        for name, values in self.carried.items():
            own, near = values[self.sampled_rows], values[others]
            if values.dtype.kind == "f":
                numbers[name] = float(rank_scores(np.column_stack([own, near])).prod(1).sum())
                continue
            shares = np.unique(own, return_counts=True)[1] / len(own)
            if 1 < len(shares) <= MOST_CATEGORIES:
                # Cohen's kappa between each row's class and that of its nearest neighbour.
                classes[name] = (np.mean(own == near) - shares @ shares) / (1 - shares @ shares)
        for found, nearly in ((classes, _NEARLY), (numbers, 1)):
            least = max(_AGREEMENT, nearly * max(found.values(), default=0))
            if good := [name for name in found if found[name] >= least]:
                return good[0]
        return None

    def _is_long(self, name: str) -> bool:
        """Whether a carried column holds vectors that are too long to be read as a cell."""
        if self.prepared.roles[name] != "vectors":
            return False
        vectors = self.prepared.table.vectors(name)
        return vectors is not None and vectors.width > BLOCK

    def for_page(self, rows: Array, wanted: set[str]) -> list[Column]:
        """Columns at ``rows``: the carried ones, the ``wanted`` features, then the others."""
        table = self.prepared.table
        positions = {name: position for position, name in enumerate(table.columns)}
        n_features, at = self.original.shape[1], self.prepared.rows[rows]

        def of_table(name: str) -> Column:
            graded, cells = self.is_graded(name), table.columns[name].take(at)
            if (days := self.days(name, rows)) is not None:
                return Column(name, positions[name], False, True, as_text(cells), days, dated=True)
            numbers = table.numbers[name].values[at] if graded else None
            exact = numbers is not None and str(cells.type) in _EXACT_TYPES
            if numbers is not None and np.isinf(numbers).any():
                numbers, exact = _finite(numbers), False
            feature = self.prepared.roles[name] == "feature"
            text = None if exact else as_text(cells)
            role = self.prepared.schema.roles[name]
            return Column(name, positions[name], feature, graded, text, numbers, role=role)

        carried = [of_table(name) for name in self.prepared.shown if not self._is_long(name)]
        if self.prepared.schema.geometry == "text":
            return carried + [of_table(name) for name in self.prepared.schema.features]
        if not (
            self.are_measurements
            or (self.kind == "pixels" and len(rows) * n_features <= _FEW_PIXELS)
        ):
            return carried
        first = [j for j in range(n_features) if self.feature_name(j) in wanted]
        chosen = list(dict.fromkeys([*first, *self._varying.tolist()]))[: _MOST_CELLS // len(rows)]
        if table.matrix is None:
            names = dict.fromkeys(self.categories.get(j, [self.feature_name(j)])[0] for j in chosen)
            return carried + [of_table(name) for name in names if name in table.columns]
        tiles = np.array_split(rows, 1 + len(rows) // _ROWS)
        block = np.hstack([dense(self.original[tile][:, chosen]).T for tile in tiles])
        return carried + [
            Column(self.feature_name(j), len(positions) + j, True, True, None, values)
            for j, values in zip(chosen, block, strict=True)
        ]
