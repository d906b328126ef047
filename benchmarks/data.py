"""The data of the races. Each function takes a scale: the share of the usual rows."""

import gzip
import os
from pathlib import Path

import numpy as np
from sklearn.datasets import make_swiss_roll

_FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


def _idx(kind, header):
    files = [_FASHION / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")]
    content = b"".join(gzip.decompress(file.read_bytes())[header:] for file in files)
    return np.frombuffer(content, np.uint8)


def fashion_mnist(scale=1.0):
    """70,000 × 784 float32 pixels, and the labels."""
    n = round(70_000 * scale)
    pixels = _idx("images-idx3", 16).reshape(-1, 784)
    return pixels[:n].astype(np.float32), _idx("labels-idx1", 8)[:n].astype(int)


def mnist(scale=1.0):
    """70,000 × 784 float32 pixels, and the digits, from mnist.npz in the folder BELTRAMI_DATA."""
    n = round(70_000 * scale)
    with np.load(Path(os.environ["BELTRAMI_DATA"]) / "mnist.npz") as arrays:
        return arrays["X"][:n].astype(np.float32), arrays["y"][:n].astype(int)


def text(scale=1.0):
    """The embedded descriptions of Debian's packages, and their sections.

    They are ``X`` and ``y`` of the .npz file that BELTRAMI_TEXT names: the distinct one-line
    descriptions in ``apt-cache dumpavail``, through sentence-transformers/all-MiniLM-L6-v2.
    """
    with np.load(os.environ["BELTRAMI_TEXT"]) as arrays:
        n = round(len(arrays["y"]) * scale)
        return arrays["X"][:n], arrays["y"][:n]


def swiss_roll(n):
    """Points on the roll, and their flat coordinates: arc length and height."""
    X, t = make_swiss_roll(round(n), random_state=0)
    return X, np.column_stack([(t * np.hypot(1, t) + np.arcsinh(t)) / 2, X[:, 1]])


def clusters(scale):
    """1M × 50 float32: twenty Gaussian clusters, each in ten directions of its own, with noise."""
    rng, n = np.random.default_rng(0), round(1e6 * scale)
    centres, axes = 2 * rng.normal(size=(20, 50)), rng.normal(size=(20, 10, 50)) / 2
    labels, X = np.arange(n) % 20, rng.standard_normal((n, 50), np.float32)
    X *= 0.1
    for label in range(20):
        rows = np.flatnonzero(labels == label)
        X[rows] += centres[label] + rng.normal(size=(len(rows), 10)) @ axes[label]
    return X, labels
