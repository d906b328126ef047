"""The PyTorch back end on a GPU, against the default one. Without CUDA there are no races here."""

from functools import partial
from importlib.util import find_spec

import beltrami as bt
from benchmarks import data, scores
from benchmarks.race import Contestant, Goal, Race


def _has_cuda():
    if find_spec("torch") is None:
        return False
    import torch

    return torch.cuda.is_available()


def wide(scale, device="cuda"):
    """1M × 960 float32, and the labels: a hundred overlapping clusters, each of 16 dimensions.

    A random ReLU layer bends them, and the j-th axis of the result has a variance of about 1/j.
    """
    import torch

    n, random = round(1e6 * scale), torch.Generator(device).manual_seed(0)
    normal = partial(torch.randn, generator=random, device=device)
    labels = torch.randint(100, (n,), generator=random, device=device)
    X = 0.6 * normal(100, 64)[labels]
    for label in range(100):
        rows = torch.nonzero(labels == label)[:, 0]
        X[rows] += normal(len(rows), 16) @ normal(16, 64) / 4
    X = (X @ normal(64, 960) / 8).relu_() + 0.05 * normal(n, 960)
    X *= torch.arange(1, 961, device=device) ** -0.5
    return (X @ torch.linalg.qr(normal(960, 960)).Q).cpu().numpy(), labels.cpu().numpy()


def _on_both(name, title, rows, run, judge, most_seconds=None):
    def goals(results):
        gpu, cpu = results["cuda"], results["cpu"]
        timed = [Goal("seconds", gpu.seconds, at_most=most_seconds)] if most_seconds else []
        return timed + [
            Goal(score, gpu.quality[score], at_least=cpu.quality[score] - 0.02)
            for score in gpu.quality
        ]

    contestants = [
        Contestant("cuda", lambda given: run(given[0], backend="torch", device="cuda")),
        Contestant("cpu", lambda given: run(given[0], backend="cpu")),
    ]
    return Race(name, title, rows, contestants, judge, goals)


def _search(X, **where):
    return bt.find_neighbors(X, scores.K, **where).indices


def _recall(given, indices):
    rows = scores.judged_rows(len(indices))
    return {"recall": scores.overlap(indices[rows], scores.true_neighbors(given[0], rows))}


def _umap(X, **where):
    return bt.UMAP(**where).fit_transform(X)


def _tsne(X, n_components=2, **where):
    return bt.TSNE(n_components, **where).fit_transform(X)


_IMAGES, _QUALITY = data.fashion_mnist, scores.map_quality
_ON_CUDA = [
    _on_both("gpu-search", "15 neighbours of Fashion-MNIST", _IMAGES, _search, _recall),
    _on_both("gpu-umap", "UMAP of Fashion-MNIST", _IMAGES, _umap, _QUALITY, 1),
    _on_both("gpu-tsne", "t-SNE of Fashion-MNIST", _IMAGES, _tsne, _QUALITY, 2),
    _on_both("gpu-tsne-3d", "The same in 3-D", _IMAGES, partial(_tsne, n_components=3), _QUALITY),
    _on_both("gpu-search-1m", "15 neighbours of 1M × 960", wide, _search, _recall),
    _on_both("gpu-umap-1m", "UMAP of 1M × 960", wide, _umap, _QUALITY, 5),
]
RACES = _ON_CUDA if _has_cuda() else []
