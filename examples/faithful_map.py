"""Draw the faithful map beside other maps, and plot what each keeps of neighbours and of layout.

It reads the data sets in the folder BELTRAMI_DATA and Debian's dataset-fashion-mnist, and adds
PaCMAP if that is installed. With --quick, it needs only scikit-learn's digits.
"""

import argparse
import gzip
import os
from importlib.util import find_spec
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

import beltrami as bt

ROWS = 10_000
BALANCES = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
SIDE_BY_SIDE = {
    "FaithfulMap": bt.FaithfulMap,
    "t-SNE": bt.TSNE,
    "UMAP": bt.UMAP,
    "PCA": bt.LinearMap,
}
PLOTTED_TOO = {
    "MDS": bt.MDS,
    "Isomap": bt.Isomap,
    "PHATE": bt.PHATE,
    "Eigenmaps": bt.SpectralEmbedding,
}


def real_data():
    """Each set's name, rows and classes."""
    folder, fashion = Path(os.environ["BELTRAMI_DATA"]), Path("/usr/share/datasets/fashion-mnist")

    def labelled(file):
        with np.load(folder / file) as arrays:
            rows = np.flatnonzero(arrays["y"] >= 0)[:ROWS]
            return arrays["X"][rows], arrays["y"][rows]

    def clothes(kind, header):
        content = gzip.decompress((fashion / f"t10k-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(content[header:], np.uint8)

    yield "MNIST", *labelled("mnist.npz")
    yield "Fashion", clothes("images-idx3", 16).reshape(-1, 784), clothes("labels-idx1", 8)
    yield "Mammoth", *labelled("mammoth_50k.npz")
    yield "COIL-20", *labelled("coil20.npz")
    import anndata

    cells = anndata.read_h5ad(folder / "pbmc68k_reduced.h5ad")
    yield "Blood cells", cells.X, cells.obs["bulk_labels"]
    news = pd.read_parquet(folder / "news.parquet")
    yield "News", np.stack(news["vector"]), news["label"]


def maps_of(X, neighbors, with_peer):
    maps = {name: method().fit_transform(neighbors) for name, method in SIDE_BY_SIDE.items()}
    if with_peer:
        import pacmap

        maps["PaCMAP"] = pacmap.PaCMAP(random_state=0).fit_transform(X)
    return maps


def scores(neighbors, Y):
    found = bt.quality(neighbors, Y)
    return found.distance_correlation, found.neighbor_recall


def draw_row(panels, title, neighbors, maps, classes):
    colours = pd.factorize(classes, sort=True)[0]
    style = {"cmap": "tab10" if colours.max() < 10 else "tab20", "lw": 0}
    for axes, (name, Y) in zip(panels, maps.items(), strict=True):
        axes.scatter(*Y.T, c=colours, s=min(6, 8000 / len(Y)), **style)
        axes.set_title("{0}  {2:.2f} / {1:.2f}".format(name, *scores(neighbors, Y)), fontsize=9)
        axes.set(xticks=[], yticks=[])
        axes.set_aspect("equal", "datalim")
    panels[0].set_ylabel(title)


def plot_scores(title, neighbors, maps, balances):
    figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
    ours = [scores(neighbors, bt.FaithfulMap(balance=b).fit_transform(neighbors)) for b in balances]
    axes.plot(*np.transpose(ours), "o-", color="tab:red", label="FaithfulMap, by its balance")
    labels = dict(zip(map(str, balances), ours, strict=True))
    others = {name: method().fit_transform(neighbors) for name, method in PLOTTED_TOO.items()}
    for name, Y in (maps | others).items():
        if name != "FaithfulMap":
            labels[name] = scores(neighbors, Y)
            axes.plot(*labels[name], "o", color="tab:gray")
    for text, place in labels.items():
        axes.annotate(text, place, (4, 4), textcoords="offset points", fontsize=8)
    axes.set(title=title, xlabel="Correlation of all distances", ylabel="Neighbours kept")
    axes.margins(0.08)
    axes.legend(loc="lower left")
    return figure


def save(figure, path):
    """As a PNG of 256 colours, which is a quarter of the size."""
    figure.savefig(path, dpi=100)
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use 300 handwritten digits")
    parser.add_argument("--out", type=Path, default=Path("."), help="folder for the pictures")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    digits = [("Digits", *(part[:300] for part in load_digits(return_X_y=True)))]
    sets = digits if options.quick else list(real_data())
    with_peer = not options.quick and find_spec("pacmap") is not None
    shape = len(sets), len(SIDE_BY_SIDE) + with_peer
    size = 2.4 * shape[1], 2.3 * shape[0]
    figure, panels = plt.subplots(*shape, figsize=size, layout="constrained", squeeze=False)
    for row, (title, X, classes) in enumerate(sets):
        X = PCA(min(50, X.shape[1]), random_state=0).fit_transform(X.astype(np.float32))
        neighbors = bt.find_neighbors(X, n_neighbors=90)
        maps = maps_of(X, neighbors, with_peer)
        draw_row(panels[row], title, neighbors, maps, classes)
        if row == 0:
            balances = BALANCES[::3] if options.quick else BALANCES
            plot = plot_scores(f"{title}, {len(X):,} rows", neighbors, maps, balances)
            save(plot, options.out / "faithful-scores.png")
    save(figure, options.out / "faithful.png")


if __name__ == "__main__":
    main()
