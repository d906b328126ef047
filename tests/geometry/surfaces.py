"""Meshes and point clouds whose geometry is known."""

import numpy as np
from scipy.spatial import ConvexHull, Delaunay

import beltrami as bt


def grid(rows, columns, closed=(False, False)):
    """(u, v) in the unit square, and its faces. A ``closed`` direction is joined end to end."""
    u, v = np.meshgrid(
        np.linspace(0, 1, rows, endpoint=not closed[0]),
        np.linspace(0, 1, columns, endpoint=not closed[1]),
        indexing="ij",
    )
    number = np.arange(u.size).reshape(u.shape)
    number = np.pad(number, ((0, int(closed[0])), (0, int(closed[1]))), "wrap")
    a, b, c, d = number[:-1, :-1], number[1:, :-1], number[1:, 1:], number[:-1, 1:]
    return u.ravel(), v.ravel(), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def torus_mesh(n=24):
    u, v, faces = grid(2 * n, n, (True, True))
    u, v = 2 * np.pi * u, 2 * np.pi * v
    ring = 2 + np.cos(v)
    return bt.Mesh(np.column_stack([ring * np.cos(u), ring * np.sin(u), np.sin(v)]), faces)


def sunflower(n):
    """Even points in the unit disc."""
    z = np.sqrt((np.arange(n) + 0.5) / n) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(n))
    return np.column_stack([z.real, z.imag])


def on_sphere(plane):
    """The inverse of the stereographic projection, which is conformal."""
    squares = np.sum(plane**2, axis=1, keepdims=True)
    return np.hstack([2 * plane, 1 - squares]) / (1 + squares)


def hemisphere(n):
    plane = sunflower(n)
    return bt.Mesh(on_sphere(plane), Delaunay(plane).simplices), plane


def hull(points):
    """The mesh of points on a sphere, wound anticlockwise from outside."""
    faces = ConvexHull(points).simplices
    inward = np.linalg.det(points[faces]) < 0
    return bt.Mesh(points, np.where(inward[:, None], faces[:, ::-1], faces))


def misfit(found, truth):
    """The error left by the best similarity, against the spread of the truth."""
    found, truth = found - found.mean(axis=0), truth - truth.mean(axis=0)
    matched = np.linalg.svd(found.T @ truth)[1].sum()
    return np.sqrt(max(1 - matched**2 / (np.sum(found**2) * np.sum(truth**2)), 0))


def angles(n, seed):
    return np.random.default_rng(seed).uniform(0, 2 * np.pi, (2, n))


def noisy(X, noise, seed=0):
    return X + np.random.default_rng(seed + 100).normal(0, noise, X.shape)


def in_columns(X, columns, seed=0):
    """The same shape, turned into more columns."""
    return X @ np.linalg.qr(np.random.default_rng(seed).normal(size=(columns, X.shape[1])))[0].T


def cylinder(n, seed=0):
    u, v = angles(n, seed)
    return np.column_stack([np.cos(u), np.sin(u), v / 3])


def mobius(n, seed=0):
    u, v = angles(n, seed)
    across = (v / np.pi - 1) / 2
    ring = 1 + across * np.cos(u / 2)
    return np.column_stack([ring * np.cos(u), ring * np.sin(u), across * np.sin(u / 2)])


def klein_bottle(n, seed=0):
    u, v = angles(n, seed)
    ring, tube = 2 + np.cos(v), np.sin(v)
    parts = ring * np.cos(u), ring * np.sin(u), tube * np.cos(u / 2), tube * np.sin(u / 2)
    return np.column_stack(parts)


def projective_plane(n, seed=0):
    """The Veronese surface: xxᵀ of unit vectors, which is the same for x and −x."""
    X = np.random.default_rng(seed).normal(size=(n, 3))
    return (X[:, :, None] * X[:, None]).reshape(n, 9) / np.sum(X**2, axis=1, keepdims=True)


def trefoil(n, seed=0):
    t = angles(n, seed)[0]
    parts = np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -np.sin(3 * t)
    return np.column_stack(parts), t


def degrees_off(found, truth):
    """The median error of an angle, after the best choice of its zero and its direction."""
    errors = [np.exp(1j * (found - sign * truth)) for sign in (1, -1)]
    return min(np.degrees(np.median(np.abs(np.angle(e / e.sum())))) for e in errors)
