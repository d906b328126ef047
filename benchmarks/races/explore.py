"""The whole ``explore`` command, in a new process, against a peer's single map."""

import compileall
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import beltrami
from benchmarks import data
from benchmarks.race import Contestant, Goal, Race, speedup

_ONE_UMAP = "import sys, {0}, umap; umap.UMAP(compatibility_layout=False).fit({1})"
_ON_TABLE = _ONE_UMAP.format("pandas", "pandas.read_csv(sys.argv[1]).iloc[:, 1:]")
_ON_IMAGES = _ONE_UMAP.format("numpy", "numpy.load(sys.argv[1])['X']")


def _saved(name, write):
    """A file in a folder that lasts as long as the first item does."""
    # pip has made the peer's bytecode. A checkout has none under PYTHONDONTWRITEBYTECODE.
    compileall.compile_dir(Path(beltrami.__file__).parent, quiet=2)
    folder = tempfile.TemporaryDirectory()
    write(Path(folder.name) / name)
    return folder, Path(folder.name) / name


def _images(given):
    return _saved("images.npz", lambda path: np.savez(path, X=given[0], y=given[1]))


def _table(scale):
    """Twenty measurements of five classes, which are named in the first column."""
    n = max(100, round(2000 * scale))
    X, y = make_classification(n, n_informative=8, n_classes=5, class_sep=2, random_state=0)
    frame = pd.DataFrame(X.round(4)).add_prefix("measure_")
    frame.insert(0, "kind", [f"kind {label}" for label in y])
    return frame


def _csv(frame):
    return _saved("table.csv", lambda path: frame.to_csv(path, index=False))


def _explore(saved, *options, env=None):
    """The size of the report, in megabytes."""
    report = saved[1].with_suffix(".html")
    command = [sys.executable, "-m", "beltrami", "explore", saved[1], "-o", report, *options]
    subprocess.run(command, check=True, capture_output=True, env=env)
    return report.stat().st_size / 1e6


def _umap_learn(program, saved):
    subprocess.run([sys.executable, "-c", program, saved[1]], check=True, capture_output=True)


def _first_ever(saved):
    """The report with an empty kernel cache."""
    with tempfile.TemporaryDirectory() as cache:
        return _explore(saved, env=os.environ | {"NUMBA_CACHE_DIR": cache})


def _million(given):
    return _saved("rows.npy", lambda path: np.save(path, given[0]))


def _size(_, megabytes):
    return {} if megabytes is None else {"page MB": megabytes}


RACES = [
    Race(
        "explore-images",
        "The report on Fashion-MNIST, from file to page, against a process that makes one UMAP",
        data.fashion_mnist,
        [
            Contestant(
                "beltrami", lambda saved: _explore(saved, "--image-shape", "28x28"), prepare=_images
            ),
            Contestant("umap-learn", partial(_umap_learn, _ON_IMAGES), peer=True, prepare=_images),
        ],
        _size,
        lambda results: [
            Goal("speed-up", speedup(results, "beltrami", "umap-learn"), at_least=1.5),
            Goal("GB", results["beltrami"].gigabytes, at_most=4),
            Goal("page MB", results["beltrami"].quality["page MB"], at_most=30),
        ],
    ),
    Race(
        "explore-table",
        "The report on a 2,000-row table against one UMAP, each in a new process",
        _table,
        [
            Contestant("beltrami", _explore, prepare=_csv, warm=1),
            Contestant(
                "umap-learn", partial(_umap_learn, _ON_TABLE), peer=True, prepare=_csv, warm=0.1
            ),
        ],
        _size,
        lambda results: [Goal("speed-up", speedup(results, "beltrami", "umap-learn"), at_least=1)],
    ),
    Race(
        "explore-first",
        "The first report ever, on a 400-row table, with its compilation",
        lambda scale: _table(scale / 5),
        [Contestant("beltrami", _first_ever, prepare=_csv, warm=1)],
        _size,
        lambda results: [Goal("seconds", results["beltrami"].seconds, at_most=9)],
    ),
    Race(
        "explore-million",
        "The report on 100,000 and on 1M rows of 50 columns",
        data.clusters,
        [
            Contestant("100,000 rows", _explore, prepare=_million, rows=0.1, warm=1, most_runs=1),
            Contestant("1M rows", _explore, prepare=_million, warm=0.02, most_runs=1),
        ],
        _size,
        lambda results: [Goal("time grows", speedup(results, *results), at_most=20)],
    ),
]
