"""The methods that ``embed`` and ``explore`` offer, and the options that each takes."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from beltrami.runtime.errors import check_choice

#: The estimator's argument for each option. ``target`` is no argument: it is passed to ``fit``.
ARGUMENTS = {
    "dims": "n_components",
    "seed": "random_state",
    "jobs": "n_jobs",
    "neighbors": "n_neighbors",
    "metric": "metric",
    "perplexity": "perplexity",
    "min_dist": "min_dist",
    "supervised": "supervised",
    "keep_rows": "keep_rows",
}
_EVERY_METHOD = ("dims", "seed", "jobs")


@dataclass(frozen=True)
class Method:
    """An estimator under a short name.

    ``estimator`` is a public name, and ``fixed`` the arguments that
    make it this method. ``options`` are those it takes besides dims, seed and jobs.
    """

    name: str
    title: str
    estimator: str
    options: tuple[str, ...] = ()
    fixed: dict[str, Any] = field(default_factory=dict)
    needs_target: bool = False

    def takes(self, option: str) -> bool:
        return option in self.options or option in _EVERY_METHOD

    def check(self, **options: Any) -> None:
        """Refuse an option that would have no effect, and the lack of one that is needed."""
        for option, value in options.items():
            if value is not None and not self.takes(option):
                users = ", ".join(name for name, other in METHODS.items() if other.takes(option))
                flag = f"--{option.replace('_', '-')}"
                raise ValueError(f"--method {self.name} does not use {flag}, which is for {users}.")
        if self.needs_target and options.get("target") is None:
            raise ValueError(
                f"--method {self.name} needs classes: name their column with --target."
            )

    def arguments(self, **options: Any) -> dict[str, Any]:
        """The estimator's arguments for those of ``options`` that are given and that it takes."""
        return self.fixed | {
            ARGUMENTS[option]: value
            for option, value in options.items()
            if value is not None and self.takes(option)
        }

    def build(self, **options: Any) -> Any:
        """A new estimator. Options that the method does not take are passed over."""
        return getattr(import_module("beltrami"), self.estimator)(**self.arguments(**options))


_GRAPH = ("neighbors", "metric")
_LLE = "LocallyLinearEmbedding"
_RBF = {"kernel": "rbf", "n_components": 2}
_LINEAR = "LinearMap"
METHODS = {
    method.name: method
    for method in (
        Method("eigenmaps", "Laplacian eigenmaps", "SpectralEmbedding", _GRAPH),
        Method("diffusion", "Diffusion map", "DiffusionMap", _GRAPH),
        Method("lpp", "LPP", "LocalityPreservingProjection", (*_GRAPH, "target", "supervised")),
        Method("kpca", "Kernel PCA", "KernelPCA", ("metric",), _RBF),
        Method("isomap", "Isomap", "Isomap", _GRAPH),
        Method("mds", "MDS", "MDS", _GRAPH),
        Method("lle", "LLE", _LLE, _GRAPH),
        Method("ltsa", "LTSA", _LLE, _GRAPH, {"method": "ltsa"}),
        Method("sne", "SNE", "SNE", ("perplexity", "metric")),
        Method("tsne", "t-SNE", "TSNE", ("perplexity", "metric")),
        Method("umap", "UMAP", "UMAP", (*_GRAPH, "min_dist", "target")),
        Method("pca", "PCA", _LINEAR, ("keep_rows",), {"method": "pca"}),
        Method("ica", "ICA", _LINEAR, ("keep_rows",), {"method": "ica"}),
        Method(
            "lda", "LDA", _LINEAR, ("keep_rows", "target"), {"method": "lda"}, needs_target=True
        ),
    )
}


def find_method(name: str) -> Method:
    return METHODS[check_choice("--method", name, METHODS)]
