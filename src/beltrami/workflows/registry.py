"""All that the commands and the report know of each method. A new method is one entry here.

This module loads no numerical library, since ``--help`` lists its names.
"""

import math
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

#: The estimator's argument for each option that is not spelt like it.
ARGUMENTS = {"dims": "n_components", "neighbors": "n_neighbors", "clusters": "n_clusters"}


@dataclass(frozen=True, kw_only=True)
class Method:
    """An estimator under the short name that users choose it by.

    Attributes:
        estimator: Its public name, an attribute of ``beltrami``. It takes ``random_state``.
        fixed: The arguments that make the estimator this method.
        options: The commands' options that it takes.
        bytes_a_row: The most memory that a fit takes for each row, with its default neighbours;
            measured between 30,000 and 60,000 rows. The default covers most methods.
    """

    name: str
    estimator: str
    fixed: dict[str, Any] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    bytes_a_row: int = 1600

    def takes(self, option: str) -> bool:
        return option in self.options

    def arguments(self, **options: Any) -> dict[str, Any]:
        """The estimator's arguments for those of ``options`` that are given and that it takes."""
        return self.fixed | {
            ARGUMENTS.get(option, option): value
            for option, value in options.items()
            if value is not None and self.takes(option)
        }

    def build(self, seed: int, **options: Any) -> Any:
        """A new estimator. Options that the method does not take are passed over."""
        kind = getattr(import_module("beltrami"), self.estimator)
        return kind(**self.arguments(**options), random_state=seed)


@dataclass(frozen=True, kw_only=True)
class MapMethod(Method):
    """A method of ``embed`` and ``explore``. Each takes ``dims``, besides its ``options``.

    Attributes:
        title: Its name in the report.
        about: What it keeps and what it gives up: a sentence that continues the title.
        short_title: Its name under a thumbnail, if the title is too long there.
        caveat: What it always distorts, said when it is the best map.
        needs_target: Whether it cannot work without classes, which ``explore`` never has.
        needs_columns: Whether it cannot work from distances alone.
        neighbors_needed: How many neighbours ``explore`` must find, so that the method need not
            search again.
        by_default: Whether ``explore`` tries it unasked. It does so within the next four limits,
            which are where the method starts to take a large share of the run.
        most_points: The limit on distinct rows.
        most_points_on_sheet: A higher limit for data of dimension 2 or less, whose sparse matrices
            are quick to factor.
        most_points_in_many_ways: A lower limit for data of five or more dimensions.
        most_cells: The limit on distinct rows × columns.
        tried_in_3d: Whether ``explore`` adds a 3-D map where the data seems to need one.
        rigid: Whether a map with as many dimensions as columns is the data itself, rotated.
    """

    title: str
    about: str
    short_title: str = ""
    caveat: str = ""
    needs_target: bool = False
    needs_columns: bool = False
    neighbors_needed: int = 0
    by_default: bool = True
    most_points: float = math.inf
    most_points_on_sheet: float = 0
    most_points_in_many_ways: float = math.inf
    most_cells: float = math.inf
    tried_in_3d: bool = False
    rigid: bool = False

    def takes(self, option: str) -> bool:
        return option == "dims" or option in self.options


_ON_GRAPH = ("neighbors", "metric")
# Three times the default perplexity.
_FOR_PERPLEXITY = 90
# Among this many points in many dimensions, a smooth map keeps few neighbours, and t-SNE adds
# little to the faithful map. The figures are in the manual's page on the report.
_CANNOT_WIN = 20_000
_OPENS_GAPS = "This method can open gaps that the data lacks, and evens out groups' sizes."

# The simplest come first: when two maps score alike, the earlier one ranks higher.
_MAPS = (
    MapMethod(
        name="pca",
        bytes_a_row=50,
        title="PCA",
        about="is the data's shadow from the direction that shows the most spread. "
        "Nothing is bent.",
        estimator="LinearMap",
        fixed={"method": "pca"},
        needs_columns=True,
        tried_in_3d=True,
        rigid=True,
    ),
    MapMethod(
        name="isomap",
        title="Isomap",
        about="tries to keep distances measured along the data, which unrolls curved shapes.",
        estimator="Isomap",
        options=_ON_GRAPH,
        most_points_in_many_ways=_CANNOT_WIN,
        tried_in_3d=True,
    ),
    MapMethod(
        name="eigenmaps",
        title="Laplacian eigenmaps",
        short_title="Eigenmaps",
        about="draws neighbours together. Tight groups shrink to tips and spikes.",
        estimator="SpectralEmbedding",
        options=_ON_GRAPH,
        most_points_in_many_ways=_CANNOT_WIN,
    ),
    MapMethod(
        name="diffusion",
        bytes_a_row=2600,
        title="Diffusion map",
        short_title="Diffusion",
        about="puts rows together if a walk from neighbour to neighbour easily links them.",
        estimator="DiffusionMap",
        options=_ON_GRAPH,
        most_points=100_000,
        most_points_in_many_ways=_CANNOT_WIN,
    ),
    MapMethod(
        name="mds",
        title="MDS",
        about="tries to keep the straight-line distances between all rows.",
        estimator="MDS",
        options=_ON_GRAPH,
        most_points=1000,
    ),
    MapMethod(
        name="kpca",
        title="Kernel PCA",
        about="shows the main contrasts in how alike the rows are.",
        estimator="KernelPCA",
        fixed={"kernel": "rbf", "n_components": 2},
        options=("metric",),
        most_points=1000,
    ),
    MapMethod(
        name="lpp",
        title="LPP",
        about="is the shadow of the data in which neighbours stay closest.",
        estimator="LocalityPreservingProjection",
        options=(*_ON_GRAPH, "target", "supervised"),
        needs_columns=True,
        most_points=5000,
        most_cells=500_000,
    ),
    MapMethod(
        name="lle",
        title="LLE",
        about="keeps each row in the same position amid its neighbours.",
        estimator="LocallyLinearEmbedding",
        options=_ON_GRAPH,
        most_points=1000,
        most_points_on_sheet=20_000,
    ),
    MapMethod(
        name="ltsa",
        title="LTSA",
        about="flattens each small patch of the data and fits the patches together.",
        estimator="LocallyLinearEmbedding",
        fixed={"method": "ltsa"},
        options=_ON_GRAPH,
        most_points=1000,
        most_points_on_sheet=20_000,
    ),
    MapMethod(
        name="umap",
        bytes_a_row=1000,
        title="UMAP",
        about="packs neighbours into tight groups, so gaps and sizes mean little.",
        caveat=_OPENS_GAPS,
        estimator="UMAP",
        options=(*_ON_GRAPH, "min_dist", "target"),
    ),
    MapMethod(
        name="tsne",
        bytes_a_row=2600,
        title="t-SNE",
        about="keeps neighbours together and pushes all else apart, so gaps and sizes mean little.",
        caveat=_OPENS_GAPS,
        estimator="TSNE",
        options=("perplexity", "metric"),
        neighbors_needed=_FOR_PERPLEXITY,
        most_points=250_000,
        most_points_in_many_ways=_CANNOT_WIN,
    ),
    MapMethod(
        name="faithful",
        title="Faithful map",
        short_title="Faithful",
        about="keeps neighbours together, and also keeps how far apart the groups are.",
        caveat="This method can open small gaps that the data lacks.",
        estimator="FaithfulMap",
        options=_ON_GRAPH,
        most_points=250_000,
    ),
    MapMethod(
        name="sne",
        title="SNE",
        about="lets each row keep about the same neighbours, without opening gaps.",
        estimator="SNE",
        options=("perplexity", "metric"),
        neighbors_needed=_FOR_PERPLEXITY,
        most_points=1000,
    ),
    MapMethod(
        name="densmap",
        title="densMAP",
        about="is UMAP with more room for the groups that are more spread out in the data.",
        caveat="This method can open gaps that the data lacks.",
        estimator="UMAP",
        fixed={"densmap": True},
        options=(*_ON_GRAPH, "min_dist", "target"),
        by_default=False,
    ),
    MapMethod(
        name="phate",
        title="PHATE",
        about="smooths away noise by diffusion, and draws trajectories as branches.",
        estimator="PHATE",
        options=_ON_GRAPH,
        by_default=False,
    ),
    MapMethod(
        name="ica",
        bytes_a_row=50,
        title="ICA",
        about="is a shadow of the data whose axes are as unrelated as they can be.",
        estimator="LinearMap",
        fixed={"method": "ica"},
        needs_columns=True,
        by_default=False,
    ),
    MapMethod(
        name="lda",
        bytes_a_row=50,
        title="LDA",
        about="is the shadow of the data in which the classes lie furthest apart.",
        estimator="LinearMap",
        fixed={"method": "lda"},
        options=("target",),
        needs_columns=True,
        needs_target=True,
        by_default=False,
    ),
)
MAPS = {method.name: method for method in _MAPS}
DEFAULT_MAP = "umap"

#: What ``cluster`` and ``explore`` use.
CLUSTERER = Method(
    name="tree", estimator="ClusterTree", options=("clusters", *_ON_GRAPH), bytes_a_row=3300
)
#: What ``cluster`` uses for latitudes and longitudes.
GLOBE_CLUSTERER = Method(
    name="globe", estimator="SphericalKMeans", fixed={"metric": "haversine"}, options=("clusters",)
)

_CLASSIFIERS = (
    Method(name="blend", estimator="FewLabelClassifier"),
    Method(name="propagation", estimator="LabelPropagation"),
    Method(name="spreading", estimator="LabelSpreading"),
    Method(name="poisson", estimator="PoissonLearning"),
    Method(name="laprls", estimator="LapRLSClassifier"),
    Method(name="lapsvm", estimator="LapSVM"),
)
_REGRESSORS = (Method(name="laprls", estimator="LapRLSRegressor"),)
#: The methods of ``label`` for each kind of target; the first is the default. Each has
#: ``transduction_`` and ``confidence_``, and sets ``calibrated_`` if that is a probability.
LEARNERS = {
    "classes": {method.name: method for method in _CLASSIFIERS},
    "numbers": {method.name: method for method in _REGRESSORS},
}
