"""Each method with its repairs against the textbook method, on shapes with known coordinates."""

from functools import partial

import numpy as np

import beltrami as bt
from benchmarks.race import Contestant, Goal, Race
from benchmarks.shapes import SHAPES, recovery

METHODS = {
    "isomap": partial(bt.Isomap, n_neighbors=10, n_landmarks=100),
    "eigenmaps": bt.SpectralEmbedding,
    "diffusion": bt.DiffusionMap,
    "lle": bt.LocallyLinearEmbedding,
    "modified": partial(bt.LocallyLinearEmbedding, method="modified"),
    "hessian": partial(bt.LocallyLinearEmbedding, method="hessian"),
    "ltsa": partial(bt.LocallyLinearEmbedding, method="ltsa"),
}
#: A map is right if it has at least this R² on every true coordinate.
RIGHT = 0.95
#: It is wrong if it has less than this on one.
WRONG = 0.8
_SEEDS = 20
_ROWS = 1000


def samples(scale):
    """Every shape, drawn with many seeds."""
    seeds = range(max(1, round(_SEEDS * scale)))
    return [draw(_ROWS, np.random.default_rng(seed)) for draw in SHAPES.values() for seed in seeds]


def recoveries(method, shapes):
    """(2, shapes): the R² of each map with the repairs, and without."""

    def score(shape, robust):
        model = METHODS[method](n_components=shape.truth.shape[1], robust=robust)
        return recovery(shape, model.fit_transform(shape.X))

    return np.array([[score(shape, robust) for shape in shapes] for robust in (True, False)])


def _judge(shapes, scores):
    repaired, plain = scores
    return {
        "R²": repaired.mean(),
        "plain R²": plain.mean(),
        "mended": np.sum((plain < WRONG) & (repaired >= RIGHT)),
        "spoilt": np.sum((plain >= RIGHT) & (repaired < WRONG)),
    }


def _goals(results):
    quality = results["beltrami"].quality
    return [
        Goal("right maps made wrong", quality["spoilt"], at_most=0),
        Goal("gain in R²", quality["R²"] - quality["plain R²"], at_least=0),
    ]


RACES = [
    Race(
        f"repairs-{method}",
        f"robust=True against robust=False, on {len(SHAPES)} shapes and {_SEEDS} seeds",
        samples,
        [Contestant("beltrami", partial(recoveries, method), warm=0)],
        _judge,
        _goals,
    )
    for method in METHODS
]
