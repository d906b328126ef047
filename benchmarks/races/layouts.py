"""t-SNE and UMAP: whole fits, new rows, growth to a million rows, and maps to look at.

With ``--save DIR`` every map is kept, and ``python -m benchmarks.races.layouts DIR`` draws them.
"""

import os
import sys
from pathlib import Path

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

import beltrami as bt
from benchmarks import data, scores
from benchmarks.race import Contestant, Goal, Race, speedup


def _opentsne(X):
    from openTSNE import TSNE

    return TSNE(n_jobs=-1, random_state=0).fit(X)


def _umap_learn(X, **arguments):
    from umap import UMAP

    return UMAP(compatibility_layout=False, **arguments).fit(X)


def _manifolds_tsne(given):
    from manifolds_rs import TSNE

    return TSNE(ann="nndescent", approx="fft_3k", n_epochs=750).fit_transform(given[0])


def _manifolds_umap(given):
    from manifolds_rs import UMAP

    return UMAP(ann="nndescent", min_dist=0.1, n_epochs=200).fit_transform(given[0])


def _ours(method, name="beltrami", **options):
    return Contestant(name, lambda given: method().fit_transform(given[0]), **options)


_OPENTSNE = Contestant("openTSNE", lambda given: np.array(_opentsne(given[0])), True, warm=0.02)
_UMAP_LEARN = Contestant("umap-learn", lambda given: _umap_learn(given[0]).embedding_, True)


def _whole_fit(name, method, peers, times, floors):
    def goals(results):
        ratio = speedup(results, "beltrami", *(peer.name for peer in peers))
        quality = results["beltrami"].quality
        return [Goal("speed-up", ratio, at_least=times)] + [
            Goal(score, quality[score], at_least=floor)
            for score, floor in zip(("recall", "vote", "global"), floors, strict=True)
        ]

    title = f"{method.__name__} of Fashion-MNIST"
    return Race(name, title, data.fashion_mnist, [_ours(method), *peers], scores.map_quality, goals)


def _of_text(name, title, **arguments):
    def goals(results):
        ours, its = (results[each].quality for each in ("beltrami", "umap-learn"))
        return [Goal("speed-up", speedup(results, "beltrami", "umap-learn"), at_least=5)] + [
            Goal(f"{score} lost", its[score] - ours[score], at_most=most)
            for score, most in (("recall", 0.01), ("vote", 0.02), ("global", 0.05))
        ]

    contestants = [
        _ours(lambda: bt.UMAP(**arguments)),
        Contestant("umap-learn", lambda given: _umap_learn(given[0], **arguments).embedding_, True),
    ]
    return Race(name, title, data.text, contestants, scores.map_quality, goals)


def _new_rows(name, method, peer_name, peer_fit):
    def contestant(name, fit, peer):
        def prepare(given):
            n = len(given[0]) * 6 // 7
            model = fit(given[0][:n])
            return model, np.array(getattr(model, "embedding_", model)), given[0][n:]

        return Contestant(name, lambda p: np.vstack([p[1], p[0].transform(p[2])]), peer, prepare)

    def judge(given, Y):
        labels, n = given[1], len(Y) * 6 // 7
        return {"vote": KNeighborsClassifier(15).fit(Y[:n], labels[:n]).score(Y[n:], labels[n:])}

    return Race(
        name,
        f"{method.__name__}: placing 10,000 MNIST rows on a map of 60,000",
        data.mnist,
        [
            contestant("beltrami", lambda X: method().fit(X), False),
            contestant(peer_name, peer_fit, True),
        ],
        judge,
        lambda results: [
            Goal("speed-up", speedup(results, "beltrami", peer_name), at_least=3),
            Goal("vote", results["beltrami"].quality["vote"], at_least=0.94),
        ],
    )


def _growth(name, method):
    return Race(
        name,
        f"{method.__name__} of 100,000 and of 1M rows of 50 columns",
        data.clusters,
        [_ours(method, "100,000", rows=0.1, warm=0.5), _ours(method, "1M", warm=0.05)],
        scores.map_quality,
        lambda results: [
            Goal("times as long", speedup(results, "100,000", "1M"), at_most=15),
            Goal("GB", results["1M"].gigabytes, at_most=4),
        ],
    )


def _labelled(file):
    def load(scale):
        with np.load(Path(os.environ["BELTRAMI_DATA"]) / file) as arrays:
            rows = np.flatnonzero(arrays["y"] >= 0)[:10_000]
            rows = rows[: max(200, round(len(rows) * scale))]
            return arrays["X"][rows].astype(np.float32), arrays["y"][rows].astype(int)

    return load


def _pictures(name):
    contestants = [_ours(bt.TSNE, "beltrami-tsne"), _OPENTSNE]
    contestants += [_ours(bt.UMAP, "beltrami-umap"), _UMAP_LEARN]
    title = f"Maps of up to 10,000 labelled rows of {_PICTURED[name]}"
    return Race(name, title, _labelled(_PICTURED[name]), contestants, scores.map_quality)


_PICTURED = {
    "maps-mnist": "mnist.npz",
    "maps-coil": "coil20.npz",
    "maps-mammoth": "mammoth_50k.npz",
}
_MANIFOLDS_TSNE = Contestant("manifolds-rs", _manifolds_tsne, True, warm=0.02)
_MANIFOLDS_UMAP = Contestant("manifolds-rs", _manifolds_umap, True, warm=0.02)

RACES = [
    _whole_fit("tsne", bt.TSNE, [_MANIFOLDS_TSNE, _OPENTSNE], 8, (0.31, 0.82, 0.60)),
    _whole_fit("umap", bt.UMAP, [_UMAP_LEARN, _MANIFOLDS_UMAP], 5, (0.135, 0.76, 0.56)),
    _of_text("umap-text", "UMAP of sentence embeddings"),
    _of_text(
        "umap-text-5d",
        "UMAP of sentence embeddings as BERTopic calls it",
        n_components=5,
        metric="cosine",
        min_dist=0.0,
    ),
    _new_rows("tsne-transform", bt.TSNE, "openTSNE", _opentsne),
    _new_rows("umap-transform", bt.UMAP, "umap-learn", _umap_learn),
    _growth("tsne-million", bt.TSNE),
    _growth("umap-million", bt.UMAP),
    *map(_pictures, _PICTURED),
]


def draw(folder):
    """For each race whose maps are in ``folder``, a picture of them side by side."""
    from matplotlib.figure import Figure

    for race in RACES:
        maps = {file: np.load(file) for file in sorted(folder.glob(f"{race.name}.*.npy"))}
        if not maps:
            continue
        figure, labels = Figure((5 * len(maps), 5), layout="tight"), race.data(1.0)[1]
        for place, (file, Y) in enumerate(maps.items(), start=1):
            axes = figure.add_subplot(1, len(maps), place)
            size = min(6, 15_000 / len(Y))
            axes.scatter(*Y.T, c=labels[: len(Y)], s=size, lw=0, cmap="tab20")
            axes.set(title=file.stem, aspect="equal", xticks=[], yticks=[])
        figure.savefig(folder / f"{race.name}.png")


if __name__ == "__main__":
    draw(Path(sys.argv[1]))
