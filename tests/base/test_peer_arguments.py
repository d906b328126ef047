import inspect

import numpy as np
import pytest
from sklearn import cluster, decomposition, manifold, semi_supervised
from sklearn.base import clone

import beltrami as bt

X = np.random.default_rng(0).normal(size=(80, 4))
SCIKIT_LEARN = [
    manifold.TSNE,
    manifold.Isomap,
    manifold.LocallyLinearEmbedding,
    manifold.SpectralEmbedding,
    manifold.MDS,
    decomposition.KernelPCA,
    cluster.SpectralClustering,
    semi_supervised.LabelPropagation,
    semi_supervised.LabelSpreading,
]


@pytest.mark.parametrize("peer", SCIKIT_LEARN)
def test_every_argument_of_scikit_learn_is_taken(peer):
    ours = getattr(bt, peer.__name__)().get_params()
    assert set(inspect.signature(peer).parameters) <= set(ours)


@pytest.mark.parametrize(
    ("method", "pasted"),
    [
        (bt.UMAP, {"low_memory": False, "tqdm_kwds": {"disable": True}}),
        (bt.TSNE, {"neighbors": "annoy", "negative_gradient_method": "fft"}),
        (bt.Isomap, {"neighbors_algorithm": "ball_tree", "tol": 0}),
    ],
)
def test_a_pasted_argument_survives_a_clone_and_changes_nothing(method, pasted):
    model = clone(method(**pasted))
    assert pasted.items() <= model.get_params().items()
    assert np.array_equal(model.fit_transform(X), method().fit_transform(X))


def test_an_argument_that_would_change_the_answer_is_refused():
    with pytest.raises(TypeError, match="output_metric"):
        bt.UMAP(output_metric="haversine")
