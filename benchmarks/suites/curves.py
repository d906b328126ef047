"""The angle along closed curves that are sampled in steps, and come near themselves."""

import warnings

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

import beltrami as bt
from benchmarks.suites.runner import Suite


def _picture(t, rng):
    """A blotchy disc that turns in its plane."""
    disc = np.hypot(*np.mgrid[-15:16, -15:16]) < 14
    picture = ndimage.gaussian_filter(rng.normal(size=disc.shape), 2) * disc
    return np.array([ndimage.rotate(picture, a, reshape=False).ravel() for a in np.degrees(t)])


def _solid(t, rng):
    """The shadow of twelve blobs on a turntable."""
    x, y, z = rng.normal(size=(3, 12)) * [[1], [0.5], [1]]
    pixels = np.mgrid[-3:3:20j, -3:3:20j].reshape(2, -1).T
    shadows = [np.column_stack([x * np.cos(a) + y * np.sin(a), z]) for a in t]
    return np.array([np.exp(-cdist(pixels, s, "sqeuclidean") / 0.3).sum(axis=1) for s in shadows])


def _panorama(t, rng):
    """What a camera with a view of 72° sees as it turns."""
    scene = ndimage.gaussian_filter1d(rng.normal(size=1000), rng.uniform(8, 30), mode="wrap")
    directions = t[:, None] / (2 * np.pi) + np.arange(100) / 500
    return np.interp(directions, np.arange(1000) / 1000, scene, period=1)


def _gait(t, rng):
    """Eight channels of six harmonics each."""
    harmonics = np.arange(1, 7)
    sizes = (rng.normal(size=(6, 8)) + 1j * rng.normal(size=(6, 8))) / harmonics[:, None]
    return np.real(np.exp(1j * t[:, None] * harmonics) @ sizes)


def _doubled(t, rng):
    """An orbit after a doubling of its period."""
    apart = rng.uniform(0.15, 0.4)
    return np.column_stack([np.cos(2 * t), np.sin(2 * t), apart * np.cos(t), apart * np.sin(t)])


KINDS = {kind.__name__[1:]: kind for kind in (_picture, _solid, _panorama, _gait, _doubled)}


def curve(kind, seed):
    """40 to 150 shuffled rows in rough steps, with noise of a fifth of a step; and their angles."""
    rng = np.random.default_rng(seed)
    n = rng.integers(40, 150)
    t = (np.arange(n) + rng.uniform(-0.15, 0.15, n)) * 2 * np.pi / n
    X = KINDS[kind](t, rng)
    step = np.median(np.linalg.norm(np.diff(X, axis=0), axis=1))
    order = rng.permutation(n)
    return X[order] + rng.normal(0, 0.2 * step / np.sqrt(X.shape[1]), X.shape), t[order]


def degrees_off(angle, truth):
    """The median error, after the best choice of the angle's zero and direction."""
    errors = [np.exp(1j * (angle - sign * truth)) for sign in (1, -1)]
    return min(np.median(np.abs(np.angle(e / e.sum(), deg=True))) for e in errors)


def is_right(X, truth):
    """Whether there is one angle, within 15°."""
    with warnings.catch_warnings(action="ignore", category=bt.BeltramiWarning):
        found = bt.circular_coordinates(X)
    return found.shape[1] == 1 and degrees_off(found[:, 0], truth) < 15


SUITE = Suite(
    lambda: ((f"{kind} {seed}", *curve(kind, seed)) for kind in KINDS for seed in range(20)),
    lambda X, truth, method: {"right": float(method(X, truth))},
    {"beltrami": is_right},
    goals={"right": (0.75, 1)},
)
