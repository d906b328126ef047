"""The data of the races. Each function takes a scale: the share of the usual rows."""

import gzip
import os
import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import make_swiss_roll
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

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


@cache
def _descriptions():
    """The distinct one-line descriptions of Debian's packages, shuffled, and their sections."""
    sections = {}
    for package in subprocess.check_output(["apt-cache", "dumpavail"], text=True).split("\n\n"):
        fields = dict(re.findall(r"^(Description|Section)(?:-en)?: (.+)", package, re.MULTILINE))
        if len(fields) == 2:
            sections.setdefault(fields["Description"], fields["Section"])
    if not sections:
        raise RuntimeError("apt lists no packages. Run apt-get update.")
    order = np.random.default_rng(0).permutation(len(sections))
    classes = np.unique(list(sections.values()), return_inverse=True)[1]
    return np.array(list(sections), object)[order], classes[order]


def text(scale=1.0):
    """The descriptions' embeddings by all-MiniLM-L6-v2, about 60,000 × 384, and their sections.

    They take a few minutes, and are then kept in the .npz file that BELTRAMI_TEXT names.
    """
    path = Path(os.environ.get("BELTRAMI_TEXT", "~/.cache/beltrami-text.npz")).expanduser()
    if not path.exists():
        from sentence_transformers import SentenceTransformer

        lines, sections = _descriptions()
        X = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(list(lines))
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, X=X, y=sections)
    with np.load(path) as arrays:
        n = round(len(arrays["y"]) * scale)
        return arrays["X"][:n], arrays["y"][:n]


def sparse(scale=1.0):
    """The descriptions' TF-IDF over 3- and 4-grams of characters, and their sections."""
    lines, sections = _descriptions()
    n, grams = round(len(lines) * scale), TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4))
    return grams.fit_transform(lines[:n]).astype(np.float32), sections[:n]


def documents(scale):
    """The TF-IDF of 200,000 texts of 60 words, and their topics.

    A word is a common one, or else one of the text's topic. Both kinds follow Zipf's law.
    """
    rng, n, width = np.random.default_rng(0), round(200_000 * scale), 50_000
    topics = rng.integers(200, size=n)
    ranks = (width ** rng.random((n, 60))).astype(int) - 1
    words = np.where(rng.random((n, 60)) < 0.5, ranks, (ranks + 241 * topics[:, None]) % width)
    counts = sp.csr_array((np.ones(words.size), (np.repeat(np.arange(n), 60), words.ravel())))
    return TfidfTransformer().fit_transform(counts).astype(np.float32), topics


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
