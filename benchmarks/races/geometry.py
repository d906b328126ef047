"""Conformal maps against libigl's least squares, and circular coordinates against DREiMac."""

import numpy as np
from scipy.spatial import Delaunay

import beltrami as bt
from benchmarks.race import Contestant, Goal, Race, speedup


def _hilly_disc(scale):
    """Vertices and faces of a disc with hills, on even but irregular triangles."""
    n, n_rim = int(300_000 * scale), int(np.sqrt(4 * np.pi * 300_000 * scale))
    spiral = np.sqrt((np.arange(n - n_rim) + 0.5) / n) * np.exp(2.39996323j * np.arange(n - n_rim))
    z = np.append(spiral, np.exp(2j * np.pi * np.arange(n_rim) / n_rim))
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


def _trefoil(n):
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 2 * np.pi, n)
    knot = np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -np.sin(3 * t)
    return np.column_stack(knot) + rng.normal(0, 0.1, (len(t), 3)), t


def _dreimac(given):
    from dreimac import CircularCoords

    # With 100 landmarks, or with perc=0.5, its angle is about 50° off.
    return CircularCoords(given[0], 200).get_coordinates(perc=0.1, standard_range=False)


def _degrees_off(given, angle):
    """The median error, after the best choice of the angle's zero and direction."""
    errors = [np.exp(1j * (angle - sign * given[1])) for sign in (1, -1)]
    return {"degrees off": min(np.median(np.abs(np.angle(e / e.sum(), deg=True))) for e in errors)}


def _circular(name, n):
    return Race(
        name,
        f"The angle along a noisy trefoil knot of {n:,} rows",
        lambda scale: _trefoil(int(n * scale)),
        [
            Contestant("beltrami", lambda given: bt.circular_coordinates(given[0])[:, 0]),
            Contestant("DREiMac", _dreimac, peer=True),
        ],
        _degrees_off,
        lambda results: [
            Goal("speed-up", speedup(results, "beltrami", "DREiMac"), at_least=5),
            Goal("degrees off", results["beltrami"].quality["degrees off"], at_most=10),
        ],
    )


RACES = [
    Race(
        "flatten",
        "A conformal map of a disc of 300,000 vertices",
        _hilly_disc,
        [
            Contestant("beltrami", lambda given: bt.flatten(bt.Mesh(*given)).coordinates),
            Contestant("igl.lscm", _lscm, peer=True),
        ],
        _distortion,
        _flattening_goals,
    ),
    _circular("circular", 20_000),
    _circular("circular-large", 200_000),
]
