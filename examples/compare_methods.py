"""Draw every method's map of four surfaces whose shape is known."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image
from sklearn.datasets import make_s_curve, make_swiss_roll

import beltrami as bt

METHODS = {
    "Isomap": bt.Isomap(),
    "MDS on\nneighbours": bt.MDS(n_neighbors=12),
    "LLE": bt.LocallyLinearEmbedding(),
    "Modified LLE": bt.LocallyLinearEmbedding(method="modified"),
    "Hessian LLE": bt.LocallyLinearEmbedding(method="hessian"),
    "LTSA": bt.LocallyLinearEmbedding(method="ltsa"),
    "Laplacian\neigenmaps": bt.SpectralEmbedding(),
    "Diffusion map": bt.DiffusionMap(),
    "Classical MDS": bt.ClassicalMDS(),
    "MDS": bt.MDS(),
    "Kernel PCA\n(RBF)": bt.KernelPCA(2, kernel="rbf"),
    "LPP": bt.LocalityPreservingProjection(),
    "SNE": bt.SNE(),
    "t-SNE": bt.TSNE(),
    "UMAP": bt.UMAP(),
}
COLUMNS = 8


def cut_sphere(n):
    """A sphere without its caps and one slice, coloured by longitude."""
    rng = np.random.default_rng(0)
    longitude, height = rng.uniform(0, 1.8 * np.pi, n), rng.uniform(-0.85, 0.85, n)
    ring = np.sqrt(1 - height**2)
    return np.column_stack([ring * np.cos(longitude), height, ring * np.sin(longitude)]), longitude


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use few points and one surface")
    parser.add_argument("--out", type=Path, default=Path("docs/img"))
    arguments = parser.parse_args()
    n = 400 if arguments.quick else 1500
    shapes = {
        "S-curve": make_s_curve(n, random_state=0),
        "Swiss roll": make_swiss_roll(n, random_state=0),
        "With a hole": make_swiss_roll(n, random_state=0, hole=True),
        "Cut sphere": cut_sphere(n),
    }
    shapes = dict(list(shapes.items())[: 1 if arguments.quick else None])

    figure = plt.figure(figsize=(12, 2.7 * len(shapes) + 1), layout="constrained")
    halves = [half.subplots(len(shapes), COLUMNS, squeeze=False) for half in figure.subfigures(2)]
    for row, (shape, (X, colour)) in enumerate(shapes.items()):
        neighbors = bt.find_neighbors(X, 90)
        maps = {"The data": X @ [[0.95, 0], [0.3, 0.3], [0, 0.95]]}
        maps |= {name: method.fit_transform(neighbors) for name, method in METHODS.items()}
        for place, (name, Y) in enumerate(maps.items()):
            axes = halves[place // COLUMNS][row, place % COLUMNS]
            axes.scatter(*Y.T, c=colour, s=2.5, linewidths=0, cmap="viridis")
            axes.set(xticks=[], yticks=[])
            axes.set_aspect("equal", adjustable="datalim")
            axes.spines[:].set_color("0.85")
            if row == 0:
                axes.set_title(name, fontsize=11)
            if place % COLUMNS == 0:
                axes.set_ylabel(shape, fontsize=11)

    arguments.out.mkdir(parents=True, exist_ok=True)
    figure.canvas.draw()
    picture = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
    picture.quantize(48, dither=Image.Dither.NONE).save(
        arguments.out / "methods.png", optimize=True
    )


if __name__ == "__main__":
    main()
