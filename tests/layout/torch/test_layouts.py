"""The PyTorch layouts, on CPU tensors, against brute force and against the CPU's maps."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness
from sklearn.neighbors import NearestNeighbors
from tests.layout.test_repulsion import brute_force, clumps

import beltrami as bt
from beltrami.layout.edges import Edges
from beltrami.layout.terms import cross_entropy, repulsion
from beltrami.layout.terms.cross_entropy import SOFTENING, STRONGEST, CrossEntropy
from beltrami.layout.terms.divergences import JointDivergence

torch = pytest.importorskip("torch")
layouts = pytest.importorskip("beltrami.layout.torch.layouts")
sums = pytest.importorskip("beltrami.layout.torch.repulsion")
CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def one_thread():
    """PyTorch's idle threads spin, which is slow on a busy machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def distance(result, expected):
    return np.linalg.norm(result - expected) / np.linalg.norm(expected)


def random_edges(n, total):
    weights = sparse.random_array((n, n), density=20 / n, rng=0).tocsr()
    weights.setdiag(0)
    weights = weights + weights.T
    return Edges.pack(weights * (total / weights.sum()))


@pytest.mark.parametrize(("d", "size"), [(1, 30), (2, 1e-5), (2, 5), (3, 1)])
def test_repulsion_agrees_with_the_plain_sum(d, size):
    positions, n = clumps(1200, d, size)[0], 1200
    potential, expected = brute_force(positions, np.ones(n), heavy=True, rows=n)
    on_device = torch.from_numpy(positions.T.copy())
    nodes = 20 + int(np.ptp(positions, axis=0).max() / 0.3)
    for (total, push), tolerance in (
        (sums.exact_repulsion(on_device, 2**16), 1e-5),
        (sums.Grid(nodes, d, CPU, 2**14).repulsion(on_device), 0.015),
    ):
        assert float(total) == pytest.approx(potential.sum(), rel=tolerance)
        assert distance(push.numpy().T, expected) < tolerance


def test_a_grid_that_is_too_large_gives_way_to_all_pairs(monkeypatch):
    assert sums.grid_nodes(500, 2, 70_000, CPU) >= 500
    assert sums.grid_nodes(500, 2, 1000, CPU) is None
    monkeypatch.setattr(sums, "free_bytes", lambda device: 2**22)
    assert sums.grid_nodes(500, 2, 70_000, CPU) is None
    assert sums.tile_size(CPU) <= 2**22 / 32


def test_tsne_gradient_and_value_are_the_cpus_with_any_tiles():
    edges, positions = random_edges(300, 1), clumps(300, 3, 2)[0]
    expected = JointDivergence(edges, 5.0, repulsion.Repulsion(300, True))
    for size in 2**10, 2**20:
        on_device = layouts.DeviceEdges(*edges.packed, edges.degrees, CPU)
        on_device.size = size
        descent = layouts.TsneDescent(on_device, 5.0, None, (0.2, 0.8, 0.01), 4)
        descent.start(positions)
        assert distance(descent.gradient(3).numpy().T, expected.gradient(positions, 3)) < 1e-5
        assert descent.value() == pytest.approx(expected.value(positions), rel=1e-4)


def test_umap_gradient_is_the_cpus_on_average(monkeypatch):
    monkeypatch.setattr(layouts, "_SAMPLES", 2000)
    monkeypatch.setattr(cross_entropy, "_DRAWS", 1000)
    edges, positions = random_edges(100, 500), clumps(100, 2, 2)[0]
    forces = 1.6, 0.9, 10, SOFTENING, STRONGEST
    walker = layouts.UmapAnnealing(
        layouts.DeviceEdges(*edges.packed, edges.degrees, CPU), positions, forces, (0.8, 0.9), 0
    )
    ours = np.mean([walker.gradient(0.9).numpy().T for _ in range(200)], axis=0)
    objective = CrossEntropy(edges, 1.6, 0.9, 10, 0)
    expected = np.mean([objective.gradient(positions, step, 0.9) for step in range(200)], axis=0)
    assert distance(ours, expected) < 0.03


def scores(X, y, Y):
    near, on_map = (NearestNeighbors(n_neighbors=15).fit(Z).kneighbors()[1] for Z in (X, Y))
    recall = (near[:, None] == on_map[..., None]).any(axis=2).mean()
    return trustworthiness(X, Y), recall, (y[on_map] == y[:, None]).mean()


@pytest.mark.parametrize("method", [bt.TSNE, bt.UMAP])
def test_maps_score_as_the_cpus_do(method, monkeypatch):
    # t-SNE then takes the grid while the map is small, and all pairs once that is quicker.
    monkeypatch.setattr(repulsion, "_EXACT_POINTS", 0)
    X, y = (part[:700] for part in load_digits(return_X_y=True))
    ours, cpus = method(backend="torch", device="cpu").fit_transform(X), method().fit_transform(X)
    assert not np.array_equal(ours, cpus)
    np.testing.assert_allclose(scores(X, y, ours), scores(X, y, cpus), atol=0.02)


@pytest.mark.parametrize(("method", "length"), [(bt.TSNE, "max_iter"), (bt.UMAP, "n_epochs")])
def test_a_run_repeats_and_seldom_waits_for_the_device(method, length, monkeypatch):
    monkeypatch.setattr(repulsion, "_EXACT_POINTS", 0)
    X, reads = bt.find_neighbors(load_digits().data[:400], 90), []
    for name in "__float__", "__bool__", "__int__", "item", "cpu":
        read = getattr(torch.Tensor, name)
        monkeypatch.setattr(torch.Tensor, name, lambda t, read=read: reads.append(1) or read(t))
    model = method(backend="torch", device="cpu", **{length: 100})
    first = model.fit_transform(X)
    assert 1 <= len(reads) <= 12
    np.testing.assert_array_equal(first, model.fit_transform(X))
