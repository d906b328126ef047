"""Graphs whose spectra are known, and neighbour graphs built without the library."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import cKDTree


def laplacian(adjacency):
    adjacency = sp.csr_array(adjacency, dtype=float)
    return sp.csr_array(sp.diags_array(adjacency.sum(axis=1)) - adjacency)


def cycle(n):
    forward = sp.csr_array((np.ones(n), (np.arange(n), (np.arange(n) + 1) % n)))
    return laplacian(forward + forward.T), np.sort(2 - 2 * np.cos(2 * np.pi * np.arange(n) / n))


def complete(n):
    return laplacian(1 - np.eye(n)), np.r_[0, np.full(n - 1, n)]


def star(n):
    spokes = sp.csr_array((np.ones(n - 1), (np.zeros(n - 1, int), np.arange(1, n))), (n, n))
    return laplacian(spokes + spokes.T), np.r_[0, np.ones(n - 2), n]


def grid(side, dimensions):
    path = laplacian(sp.diags_array([np.ones(side - 1)] * 2, offsets=[-1, 1]))
    line = 2 - 2 * np.cos(np.pi * np.arange(side) / side)
    matrix, values = path, line
    for _ in range(dimensions - 1):
        matrix, values = sp.kronsum(matrix, path), np.add.outer(values, line)
    return sp.csr_array(matrix), np.sort(values.ravel())


def neighbor_weights(X, k=10, sigma=np.inf):
    distances, indices = cKDTree(X).query(X, k + 1)
    weights = np.exp(-((distances[:, 1:] / sigma) ** 2))
    rows = np.repeat(np.arange(len(X)), k)
    directed = sp.csr_array((weights.ravel(), (rows, indices[:, 1:].ravel())), (len(X), len(X)))
    return directed.maximum(directed.T)


def patch_matrix(X, k=8):
    """(I − W)ᵀ(I − W) for neighbour averages W: positive entries, and tiny eigenvalues."""
    weights = neighbor_weights(X, k)
    change = sp.diags_array(1 / weights.sum(axis=1)) @ laplacian(weights)
    return sp.csr_array(change.T @ change)
