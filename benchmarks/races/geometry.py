"""Conformal maps against libigl's least squares, and circular coordinates against DREiMac."""

from functools import partial

import numpy as np
from scipy.spatial import Delaunay

import beltrami as bt
from benchmarks.race import Contestant, Goal, Race, speedup
from benchmarks.suites.curves import degrees_off


def _hilly_disc(scale, even=True):
    """Vertices and faces of a disc with hills, on rings of even triangles or else at random.

    Random vertices have their convex hull for an edge, and so long, thin faces along it. The peer's
    sparse Cholesky factor fills in on some meshes: on a golden-angle spiral it takes over twice as
    long as on these.
    """
    rings = round(np.sqrt(100_000 * scale))
    radius = np.repeat(np.arange(1, rings + 1), 6 * np.arange(1, rings + 1))
    turns = (np.arange(len(radius)) - 3 * radius * (radius - 1)) / (6 * radius)
    if not even:
        rng = np.random.default_rng(0)
        radius, turns = rings * np.sqrt(rng.random(len(radius))), rng.random(len(radius))
    z = np.append(0, radius / rings * np.exp(2j * np.pi * turns))
    x, y = z.real, z.imag
    height = 0.3 * np.sin(3 * x) * np.cos(4 * y) + 0.5 * np.exp(-4 * np.abs(z) ** 2)
    return np.column_stack([x, y, height]), Delaunay(np.column_stack([x, y])).simplices.astype(int)


def _lscm(given):
    import igl

    vertices, faces = given
    rim = igl.boundary_loop(faces)
    return igl.lscm(vertices, faces, rim[[0, len(rim) // 2]], np.array([[0.0, 0], [1, 0]]))[0]


def _distortion(given, coordinates):
    mu = np.abs(bt.beltrami_coefficient(bt.Mesh(*given), coordinates))
    return {"mean |μ|": mu.mean(), "turned": np.sum(mu >= 1)}


def _flattening_goals(results):
    ours, theirs = (results[name].quality["mean |μ|"] for name in ("beltrami", "igl.lscm"))
    return [
        Goal("speed-up", speedup(results, "beltrami", "igl.lscm"), at_least=4),
        Goal("mean |μ| over the peer's", ours / theirs, at_most=1),
    ]


def _flattening(name, even):
    return Race(
        name,
        f"A conformal map of a disc of 300,000 {'even' if even else 'random'} vertices",
        partial(_hilly_disc, even=even),
        [
            Contestant("beltrami", lambda given: bt.flatten(bt.Mesh(*given)).coordinates),
            Contestant("igl.lscm", _lscm, peer=True),
        ],
        _distortion,
        _flattening_goals,
    )


def _trefoil(n):
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 2 * np.pi, n)
    knot = np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -np.sin(3 * t)
    return np.column_stack(knot) + rng.normal(0, 0.1, (len(t), 3)), t


def _dreimac(given):
    from dreimac import CircularCoords

    # With 100 landmarks, or with perc=0.5, its angle is about 50° off.
    return CircularCoords(given[0], 200).get_coordinates(perc=0.1, standard_range=False)


def _circular(name, n):
    return Race(
        name,
        f"The angle along a noisy trefoil knot of {n:,} rows",
        lambda scale: _trefoil(int(n * scale)),
        [
            Contestant("beltrami", lambda given: bt.circular_coordinates(given[0])[:, 0]),
            Contestant("DREiMac", _dreimac, peer=True),
        ],
        lambda given, angle: {"degrees off": degrees_off(angle, given[1])},
        lambda results: [
            Goal("speed-up", speedup(results, "beltrami", "DREiMac"), at_least=5),
            Goal("degrees off", results["beltrami"].quality["degrees off"], at_most=10),
        ],
    )


RACES = [
    _flattening("flatten", even=True),
    _flattening("flatten-random", even=False),
    _circular("circular", 20_000),
    _circular("circular-large", 200_000),
]
