"""Draw SNE, t-SNE and UMAP of handwritten digits from one search, with new rows placed on each."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

import beltrami as bt


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use a third of the rows")
    parser.add_argument("--out", type=Path, default=Path("."), help="folder for the picture")
    options = parser.parse_args()
    X, y = (part[: 600 if options.quick else None] for part in load_digits(return_X_y=True))
    new = np.arange(len(X)) % 10 == 7
    fitted = ~new
    neighbors = bt.find_neighbors(X[fitted], n_neighbors=90)

    figure, panels = plt.subplots(1, 3, figsize=(11, 3.9), layout="constrained")
    models = {"SNE": bt.SNE(), "t-SNE": bt.TSNE(), "UMAP": bt.UMAP()}
    for axes, (name, model) in zip(panels, models.items(), strict=True):
        Y, placed = model.fit_transform(neighbors), model.transform(X[new])
        accuracy = KNeighborsClassifier(15).fit(Y, y[fitted]).score(placed, y[new])
        print(f"{name}: a vote on the map labels {accuracy:.1%} of the new rows correctly")
        axes.scatter(*Y.T, c=y[fitted], cmap="tab10", s=5, lw=0)
        axes.scatter(*placed.T, c=y[new], cmap="tab10", s=12, lw=0.5, edgecolors="black")
        axes.set(title=name, xticks=[], yticks=[])
        axes.set_aspect("equal", "datalim")
    options.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.out / "layouts.png", dpi=110)


if __name__ == "__main__":
    main()
