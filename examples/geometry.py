"""Draw an angle along a knot, the curvature of a torus, a conformal map, and new rows."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial import Delaunay

import beltrami as bt


def knot(axes, n, rng):
    t = rng.uniform(0, 2 * np.pi, n)
    X = np.c_[np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), -np.sin(3 * t)]
    X += rng.normal(0, 0.08, X.shape)
    X = X[np.argsort(X[:, 2])]
    axes.scatter(*X[:, :2].T, c=bt.circular_coordinates(X)[:, 0], cmap="twilight", s=5)
    axes.set_title("The angle along a knot")


def torus(axes, n, rng):
    u, v = rng.uniform(0, 2 * np.pi, (2, 2 * n))
    X = np.c_[(2 + np.cos(v)) * np.cos(u), (2 + np.cos(v)) * np.sin(u), np.sin(v)]
    X += rng.normal(0, 0.02, X.shape)
    X = X[np.argsort(X[:, 2])]
    axes.scatter(*X[:, :2].T, c=bt.curvature(X), cmap="coolwarm", vmin=-1.5, vmax=1.5, s=5)
    axes.set_title("A torus: saddles blue, domes red")


def hills(axes, n, rng):
    """Squares in the flat map, drawn back on the surface, keep their right angles."""
    x, y = np.mgrid[-1 : 1 : 2j * int(n**0.5), -1 : 1 : 2j * int(n**0.5)].reshape(2, -1)
    height = 0.8 * np.exp(-5 * (x**2 + y**2))
    mesh = bt.Mesh(np.c_[x, y, height], Delaunay(np.c_[x, y]).simplices)
    flat = bt.flatten(mesh)
    print(flat)
    seen = x + 0.3 * y, 0.8 * y + 0.55 * height
    for coordinate, colour in zip(flat.coordinates.T, ("#0072B2", "#D55E00"), strict=True):
        levels = np.arange(-2, 2, 0.08)
        axes.tricontour(*seen, mesh.faces, coordinate, levels, colors=[colour], linewidths=0.6)
    axes.set_title("A conformal grid on a hill")


def samples(axes, n, rng):
    t = np.append(rng.uniform(0, 2.6, 40), rng.uniform(3.4, 5.6, 40))
    X = np.c_[np.cos(t), np.sin(t)] * (1 + t[:, None] / 6)
    axes.scatter(*bt.ManifoldSampler().fit(X).sample(n).T, color="#56B4E9", s=22, linewidths=0)
    axes.scatter(*X.T, color="black", s=4)
    axes.set_title("New rows (blue) from 80 (black)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use small samples")
    parser.add_argument("--out", type=Path, default=Path("."), help="folder for the picture")
    options = parser.parse_args()
    plt.rcParams["contour.negative_linestyle"] = "solid"
    figure, panels = plt.subplots(1, 4, figsize=(13, 3.5), layout="constrained")
    for draw, axes in zip((knot, torus, hills, samples), panels, strict=True):
        draw(axes, 600 if options.quick else 2500, np.random.default_rng(0))
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_axis_off()
    options.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.out / "geometry.png", dpi=100)


if __name__ == "__main__":
    main()
