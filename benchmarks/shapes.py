"""Samples of manifolds whose coordinates are known, and how well a map recovers those."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Shape:
    """The first ``len(truth)`` rows of ``X`` lie on the manifold; any others are outliers."""

    X: np.ndarray
    truth: np.ndarray


def roll(n, rng):
    """scikit-learn's Swiss roll, whose outer turn is a third as dense as its inner one."""
    t, height = 1.5 * np.pi * (1 + 2 * rng.random(n)), 21 * rng.random(n)
    arc = (t * np.hypot(1, t) + np.arcsinh(t)) / 2
    X = np.column_stack([t * np.cos(t), height, t * np.sin(t)])
    return Shape(X, np.column_stack([arc, height]))


def roll_with_hole(n, rng):
    whole = roll(2 * n, rng)
    angle, height = np.hypot(whole.X[:, 0], whole.X[:, 2]), whole.X[:, 1]
    kept = (np.abs(angle - 3 * np.pi) > np.pi / 2) | (np.abs(height - 10.5) > 3.5)
    return Shape(whole.X[kept][:n], whole.truth[kept][:n])


def noisy_roll(n, rng):
    clean = roll(n, rng)
    return Shape(clean.X + rng.normal(scale=0.3, size=(n, 3)), clean.truth)


def sparse_roll(n, rng):
    """So few rows that some neighbourhoods reach the next turn."""
    return roll(n // 2, rng)


def roll_with_outliers(n, rng):
    """One more row in a hundred, anywhere in the roll's box."""
    clean = roll(n, rng)
    outliers = rng.uniform(clean.X.min(axis=0), clean.X.max(axis=0), (n // 100, 3))
    return Shape(np.vstack([clean.X, outliers]), clean.truth)


def roll_with_near_copies(n, rng):
    """Each row is measured five times."""
    clean = roll(n, rng)
    X = np.repeat(clean.X, 5, axis=0) + rng.normal(scale=0.005, size=(5 * n, 3))
    return Shape(X, np.repeat(clean.truth, 5, axis=0))


def strip(n, rng):
    flat = rng.random((n, 2)) * [6, 1]
    return Shape(flat, flat)


def s_curve(n, rng):
    t, height = 3 * np.pi * (rng.random(n) - 0.5), 2 * rng.random(n)
    X = np.column_stack([np.sin(t), height, np.sign(t) * (np.cos(t) - 1)])
    return Shape(X, np.column_stack([t, height]))


def uneven_sheet(n, rng):
    """A rectangle whose density falls twentyfold from one end to the other."""
    flat = np.column_stack([np.log(1 + 19 * rng.random(n)) / 2, rng.random(n)])
    return Shape(flat, flat)


def gaussian_sheet(n, rng):
    """A plane with no edge, only tails that thin out."""
    flat = rng.normal(size=(n, 2)) * [1.5, 1]
    return Shape(flat, flat)


def sheet_with_clump(n, rng):
    """A rectangle with 15% more rows in one tight spot."""
    clump = rng.normal(0.4, 0.004, (n * 15 // 100, 2))
    flat = np.vstack([rng.random((n, 2)) * [1.5, 1], clump])
    return Shape(flat, flat)


def solid(n, rng):
    flat = rng.random((n, 3)) * [1.6, 1.3, 1]
    return Shape(flat, flat)


def helix(n, rng):
    t = 6 * np.pi * rng.random(n)
    return Shape(np.column_stack([np.cos(t), np.sin(t), t / 6]), t[:, None])


def ring(n, rng):
    """A closed curve in three dimensions. A map of it is a circle."""
    t = 2 * np.pi * rng.random(n)
    circle = np.column_stack([np.cos(t), np.sin(t)])
    return Shape(np.column_stack([circle, np.sin(3 * t) / 3]), circle)


def noisy_ring(n, rng):
    clean = ring(n, rng)
    return Shape(clean.X + rng.normal(scale=0.01, size=(n, 3)), clean.truth)


SHAPES = {
    shape.__name__: shape
    for shape in (
        roll,
        roll_with_hole,
        noisy_roll,
        sparse_roll,
        roll_with_outliers,
        roll_with_near_copies,
        strip,
        s_curve,
        uneven_sheet,
        gaussian_sheet,
        sheet_with_clump,
        solid,
        helix,
        ring,
        noisy_ring,
    )
}


def recovery(shape, Y):
    """The lowest R² of a true coordinate, regressed on the map: 1 if it is right up to a shear."""
    truth, Y = shape.truth - shape.truth.mean(axis=0), Y[: len(shape.truth)]
    Y = Y - Y.mean(axis=0)
    misses = truth - Y @ np.linalg.lstsq(Y, truth)[0]
    return float((1 - misses.var(axis=0) / truth.var(axis=0)).min())
