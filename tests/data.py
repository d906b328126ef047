"""Data for tests: small shapes made here, and real data sets where they are installed."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_swiss_roll


def shared_file(name):
    """A file in the folder named by BELTRAMI_DATA; the test is skipped without it."""
    folder = os.environ.get("BELTRAMI_DATA")
    if not folder:
        pytest.skip("BELTRAMI_DATA is not set")
    return Path(folder) / name


def shared_arrays(name):
    with np.load(shared_file(f"{name}.npz")) as arrays:
        return dict(arrays)


def fashion_mnist():
    """All 70,000 images as bytes, from Debian's dataset-fashion-mnist."""
    folder = Path("/usr/share/datasets/fashion-mnist")
    if not folder.exists():
        pytest.skip("dataset-fashion-mnist is not installed")
    parts = [folder / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k")]
    pixels = b"".join(gzip.decompress(part.read_bytes())[16:] for part in parts)
    return np.frombuffer(pixels, np.uint8).reshape(-1, 784)


def swiss_roll(n, noise=0.0, seed=0, hole=False):
    """Points on the roll, and their flat coordinates: arc length and height."""
    X, t = make_swiss_roll(n, noise=noise, random_state=seed, hole=hole)
    arc = (t * np.hypot(1, t) + np.arcsinh(t)) / 2
    return X, np.column_stack([arc, X[:, 1]])
