"""Each command's own options, and the slips in them that show before any data is read.

As in ``options.py``, each field is both a keyword and a flag, and the docstrings are ``--help``.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from beltrami.runtime.errors import check_choice, option
from beltrami.workflows.options import Shared, check_counts
from beltrami.workflows.registry import DEFAULT_MAP, LEARNERS, MAPS


@dataclass(frozen=True, kw_only=True)
class Pictures:
    """How to see each row as a picture.

    Parameters
    ----------
    image_shape
        Each row is a picture of this height and width, such as 28x28 or 32x32x3.
    transpose
        The pictures are stored column by column.
    """

    image_shape: str | None = None
    transpose: bool = False


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The options that go to a map's estimator. The registry says which method takes which.

    Parameters
    ----------
    dims
        Dimensions of the map; 2 by default.
    neighbors
        Neighbours of each row.
    perplexity
        For sne and tsne: about how many neighbours each row attends to.
    min_dist
        For umap and densmap: how tightly rows may pack on the map, from 0 to 1.
    """

    dims: int | None = None
    neighbors: int | None = None
    perplexity: float | None = None
    min_dist: float | None = None


@dataclass(frozen=True, kw_only=True)
class EmbedOptions:
    """The options of ``embed``.

    Parameters
    ----------
    target
        A column of classes that the map should separate. lda needs one; umap and lpp can use one.
    search
        Find this many neighbours first, as explore does. A report's commands name it.
    sample
        Fit only this many rows, and place the others. By default, only where memory is short.
    save_model
        Also write a model file, for beltrami transform. Except for pca, ica and lda, it holds the
        rows' features.
    """

    method: str = DEFAULT_MAP
    tuning: Tuning = Tuning()
    target: str | None = None
    search: int | None = None
    sample: int | None = None
    save_model: Path | None = None

    @property
    def most_neighbors(self) -> int:
        """The neighbours of each row that these options ask for; 0 if they leave it open."""
        by_perplexity = round(3 * (self.tuning.perplexity or 0))
        return max(self.tuning.neighbors or 0, self.search or 0, by_perplexity)

    def check(self, shared: Shared) -> None:
        method = MAPS[check_choice(option("method"), self.method, MAPS)]
        chosen = option("method", method.name)
        given = vars(self.tuning) | {"target": self.target}
        # A search made first brings its metric to any method, and all work with straight lines.
        if not self.search and shared.metric != "euclidean":
            given["metric"] = shared.metric
        for name, value in given.items():
            if value is not None and not method.takes(name):
                users = ", ".join(other.name for other in MAPS.values() if other.takes(name))
                raise ValueError(f"{chosen} does not use {option(name)}, which is for {users}.")
        if method.needs_target and self.target is None:
            raise ValueError(f"{chosen} needs classes: name their column with {option('target')}.")
        check_counts(dims=self.tuning.dims, neighbors=self.tuning.neighbors, search=self.search)


@dataclass(frozen=True, kw_only=True)
class ClusterOptions:
    """The options of ``cluster``.

    Parameters
    ----------
    clusters
        How many; chosen from the data by default.
    neighbors
        Neighbours of each row.
    weight
        With --lat and --lon: a column that says how much each place counts, such as population.
    sample
        Fit only this many rows, and place the others. By default, only where memory is short.
    save_model
        Also write a model file, with which beltrami transform clusters new rows. It holds the
        rows' features.
    """

    clusters: int | None = None
    neighbors: int | None = None
    weight: str | None = None
    sample: int | None = None
    save_model: Path | None = None

    def check(self, shared: Shared) -> None:
        check_counts(clusters=self.clusters, neighbors=self.neighbors)
        on_globe, both = shared.features.lat is not None, f"{option('lat')} and {option('lon')}"
        if self.weight is not None and not on_globe:
            raise ValueError(f"{both} go together, and {option('weight')} needs both.")
        if on_globe and (self.neighbors or shared.metric or shared.features.window or self.sample):
            unused = ", ".join(map(option, ["sample", "neighbors", "metric"]))
            unused += f" and {option('window')}"
            raise ValueError(f"{both} cluster by position alone, so {unused} do not apply.")


@dataclass(frozen=True, kw_only=True)
class LabelOptions:
    """The options of ``label``.

    Parameters
    ----------
    target
        The column to fill. It is left as it is; the answers go in a new column, predicted.
    suggest
        Instead, write this many rows that are the most worth labelling next.
    labels
        A file from --suggest, with its labels filled in. May be repeated.
    pictures
        With --suggest, an .html file that shows those rows as pictures.
    kind
        What the target holds. The default, auto, judges by its values.
    save_model
        Also write a model file, with which beltrami transform labels new rows. It holds the rows'
        features and labels.
    """

    target: str | None = None
    suggest: int | None = None
    labels: tuple[Path, ...] = ()
    pictures: Path | None = None
    images: Pictures = Pictures()
    kind: Literal["auto", "classes", "numbers"] = "auto"
    method: str | None = None
    save_model: Path | None = None

    def check(self) -> None:
        suggest, pictures = option("suggest"), option("pictures")
        check_counts(suggest=self.suggest)
        check_choice(option("kind"), self.kind, ("auto", *LEARNERS))
        if self.method is not None:
            check_choice(option("method"), self.method, LEARNERS["classes"] | LEARNERS["numbers"])
        if self.target is None and self.suggest is None and not self.labels:
            raise ValueError(
                f"Name the column to fill with {option('target')}, or ask for rows with {suggest}."
            )
        if self.suggest and self.method:
            raise ValueError(f"{suggest} does not use {option('method')}.")
        if self.suggest and self.save_model:
            raise ValueError(f"{suggest} fits no model for {option('save_model')} to write.")
        if self.pictures and not (self.suggest and self.pictures.suffix.lower() == ".html"):
            raise ValueError(f"{pictures} goes with {suggest}, and names an .html file.")
        if self.images != Pictures() and not self.pictures:
            raise ValueError(
                f"{option('image_shape')} and {option('transpose')} go with "
                f"{option('pictures', 'FILE.html')}."
            )


@dataclass(frozen=True, kw_only=True)
class ExploreOptions:
    """The options of ``explore``.

    Parameters
    ----------
    embedding
        A map made elsewhere, to score beside ours: a file of 2 or 3 columns, or a key of an
        .h5ad file's obsm. May be repeated.
    color
        The column to colour by when the page opens.
    clusters
        How many clusters, or the column that holds your own; chosen from the data by default.
    neighbors
        Neighbours of each row.
    sample
        Report on only this many rows. By default, only where memory is short.
    against
        A file of earlier rows. They join the map, and the report says what has drifted since.
    table
        Also write every row with its place on the best map, cluster, trust and oddness.
    figure
        Also draw the best map for print: a .pdf, .svg or .png file.
    save_model
        Also write the best map and the clusters as a model file, for beltrami transform. It holds
        the rows' features.
    """

    methods: tuple[str, ...] = ()
    embedding: tuple[Path, ...] = ()
    images: Pictures = Pictures()
    color: str | None = None
    clusters: str | None = None
    neighbors: int | None = None
    sample: int | None = None
    against: Path | None = None
    table: Path | None = None
    figure: Path | None = None
    save_model: Path | None = None
