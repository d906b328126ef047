"""Time and memory of every estimator and command, on 20,000 rows and on ten times as many."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

import beltrami as bt
from beltrami.cli import main
from benchmarks.race import Contestant, Goal, Race

_ESTIMATORS = {
    "ClassicalMDS": {},
    "DiffusionMap": {},
    "FewLabelClassifier": {},
    "Isomap": {},
    "KernelPCA": {"n_components": 2, "kernel": "rbf"},
    "LabelPropagation": {},
    "LabelSpreading": {},
    "LapRLSClassifier": {},
    "LapRLSRegressor": {},
    "LapSVM": {},
    "LocalityPreservingProjection": {},
    "LocallyLinearEmbedding": {},
    "MDS": {},
    "PoissonLearning": {},
    "SNE": {},
    "SpectralClustering": {},
    "SpectralEmbedding": {},
    "SphericalKMeans": {},
    "TSNE": {},
    "UMAP": {},
}
_COMMANDS = {
    "cluster": "cluster {0}/in.csv -o {0}/out.csv",
    "embed": "embed {0}/in.csv -o {0}/out.csv",
    "explore": "explore {0}/in.csv -o {0}/out.html",
    "label": "label {0}/in.csv --target kind -o {0}/out.csv",
    "transform": "transform {0}/m.bt {0}/in.csv -o {0}/out.csv",
}
# Ten times the rows may cost this many times as much: n log n, and rows that outgrow the cache.
_ABOUT_LINEAR = 15


def _rows(scale):
    """Six overlapping classes on a curved 6-manifold in 40 columns; one row in 50 has its label."""
    n, rng = round(200_000 * scale), np.random.default_rng(0)
    centres, waves = 2 * rng.normal(size=(6, 6)), rng.normal(size=(6, 40)) / 5
    classes = rng.integers(6, size=n)
    X = np.sin((centres[classes] + rng.normal(size=(n, 6))) @ waves + rng.uniform(0, 6, 40))
    return X.astype(np.float32), np.where(np.arange(n) % 50 == 0, classes, np.nan)


def _fit(name, given):
    model = getattr(bt, name)(**_ESTIMATORS[name])
    model.fit(given[0], given[1] if is_classifier(model) or is_regressor(model) else None)


def _command(line, folder):
    if main(line.format(folder.name).split()):
        raise RuntimeError(f"beltrami {line} failed")


def _files(name, given):
    folder = tempfile.TemporaryDirectory()
    frame = pd.DataFrame(given[0]).add_prefix("measure_")
    frame["kind"] = pd.Series(given[1]).map("kind {:.0f}".format, na_action="ignore")
    frame.to_csv(Path(folder.name) / "in.csv", index=False)
    if name == "transform":
        _command(_COMMANDS["embed"] + " --save-model {0}/m.bt", folder)
    return folder


def _goals(results):
    small, large = results.values()
    return [
        Goal("time grows", large.seconds / small.seconds, at_most=_ABOUT_LINEAR),
        Goal("memory grows", large.gigabytes / small.gigabytes, at_most=10),
    ]


def _race(name, run, prepare=lambda given: given):
    sizes = [
        Contestant(f"{n:,} rows", run, prepare=prepare, rows=n / 2e5, warm=warm, most_runs=1)
        for n, warm in ((20_000, 1), (200_000, 0.02))
    ]
    return Race(f"growth-{name}", name, _rows, sizes, goals=_goals)


RACES = [_race(name, partial(_fit, name)) for name in _ESTIMATORS] + [
    _race(name, partial(_command, line), partial(_files, name)) for name, line in _COMMANDS.items()
]
