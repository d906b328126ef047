"""The PyTorch layouts, on each device, against brute force and against the CPU's maps."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness
from sklearn.neighbors import NearestNeighbors

import beltrami as bt
from beltrami.layout.descent import descend
from beltrami.layout.edges import Edges
from beltrami.layout.objective import Objective, Term
from beltrami.layout.optimizers import Adam, Momentum
from beltrami.layout.schedules import constant
from beltrami.layout.terms import cross_entropy, fields
from beltrami.layout.terms.attraction import Attraction
from beltrami.layout.terms.correlation import DistanceCorrelation
from beltrami.layout.terms.cross_entropy import CrossEntropy
from beltrami.layout.terms.repulsion import JointRepulsion
from beltrami.runtime.devices import using
from tests.layout.terms.test_fields import brute_force, clumps

torch = pytest.importorskip("torch")
DeviceObjective = pytest.importorskip("beltrami.layout.torch.objective").DeviceObjective
sums = pytest.importorskip("beltrami.layout.torch.fields")
Tree = pytest.importorskip("beltrami.layout.torch.tree").Tree


def distance(result, expected):
    return np.linalg.norm(result - expected) / np.linalg.norm(expected)


def random_edges(n, total):
    weights = sparse.random_array((n, n), density=20 / n, rng=0).tocsr()
    weights.setdiag(0)
    weights = weights + weights.T
    return Edges.pack(weights * (total / weights.sum()))


@pytest.mark.parametrize(("d", "size"), [(1, 30), (2, 1e-5), (2, 5), (3, 1)])
def test_repulsion_agrees_with_the_plain_sum(d, size, device):
    positions, n = clumps(1200, d, size)[0], 1200
    potential, expected = brute_force(positions, np.ones(n), heavy=True, rows=n)
    on_device = torch.from_numpy(positions.T.copy()).to(device)
    nodes = 20 + int(np.ptp(positions, axis=0).max() / 0.3)
    for (total, push), tolerance in (
        (sums.exact_repulsion(on_device, 2**16), 1e-5),
        (sums.Grid(nodes, d, device, 2**14).repulsion(on_device), 0.015),
        (Tree(on_device, 0.6, 2**14).repulsion(on_device), 0.015),
        (Tree(on_device, 0.0, 2**16).repulsion(on_device), 1e-5),
    ):
        assert float(total) == pytest.approx(potential.sum(), rel=tolerance)
        assert distance(push.cpu().numpy().T, expected) < tolerance


def test_a_grid_that_is_too_large_is_not_made(monkeypatch, device):
    assert sums.grid_nodes(500, 2, 2e6, device) >= 500
    assert sums.grid_nodes(500, 2, 1e6, device) is None
    monkeypatch.setattr(sums, "free_bytes", lambda device: 2**22)
    assert sums.grid_nodes(500, 2, 2e6, device) is None
    assert sums.tile_size(device) <= 2**22 / 32


@pytest.mark.parametrize("heavy", [True, False])
@pytest.mark.parametrize("size", [2**10, 2**20])
def test_tsne_gradient_and_value_are_the_cpus_with_any_tiles(size, heavy, monkeypatch, device):
    monkeypatch.setattr(sums, f"_{device.type.upper()}_TILE", size)
    edges, positions = random_edges(300, 1), clumps(300, 3, 2)[0]
    terms = [Attraction(edges, 5.0, heavy, weight=constant(3)), JointRepulsion(300)]
    ours, cpus = DeviceObjective(terms, device), Objective(terms)
    tensor = ours.load(positions, np.float32)
    assert distance(ours.read(ours.gradient(tensor, 1)), cpus.gradient(positions, 1)) < 1e-5
    assert ours.value(tensor) == pytest.approx(cpus.value(positions), rel=1e-4)


def test_the_distance_correlation_is_the_cpus_and_held_points_stay(monkeypatch, device):
    monkeypatch.setattr(sums, f"_{device.type.upper()}_TILE", 2**12)
    targets = np.random.default_rng(0).normal(size=(300, 32)).astype(np.float32)
    terms = [DistanceCorrelation(np.arange(32), targets, 1.0, lifetime=constant(2))]
    start, moving = clumps(300, 2, 2)[0], np.arange(300) % 2 == 0
    optimizer = Momentum(constant(30), constant(0.8))
    cpus = descend(terms, start, optimizer, 6, label="", moving=moving)
    with using("torch", device):
        ours = descend(terms, start, optimizer, 6, label="", moving=moving)
    assert isinstance(optimizer.objective, DeviceObjective)
    assert distance(ours.positions - start, cpus.positions - start) < 1e-3
    assert ours.value == pytest.approx(cpus.value, rel=1e-4)
    np.testing.assert_array_equal(ours.positions[~moving], start[~moving])


def test_umap_gradient_is_the_cpus_on_average(monkeypatch, device):
    monkeypatch.setattr("beltrami.layout.torch.cross_entropy.SAMPLES", 2000)
    monkeypatch.setattr(cross_entropy, "SAMPLES", 16_000)
    edges, positions = random_edges(100, 500), clumps(100, 2, 2)[0]
    terms = [CrossEntropy(edges, 1.6, 0.9, 10, constant(0.9), 0)]
    means = []
    for objective in DeviceObjective(terms, device), Objective(terms):
        loaded = objective.load(positions, np.float32)
        draws = [objective.read(objective.gradient(loaded, step)) for step in range(200)]
        means.append(np.mean(draws, axis=0))
    assert distance(*means) < 0.03


@pytest.mark.parametrize("optimizer", [Momentum(constant(30), constant(0.8)), Adam(constant(0.1))])
def test_an_optimiser_takes_the_same_steps_on_the_device(optimizer, device):
    terms = [Attraction(random_edges(300, 1), 0, True), JointRepulsion(300)]
    start = clumps(300, 2, 2)[0]
    cpus = descend(terms, start, optimizer, 8, label="").positions
    with using("torch", device):
        ours = descend(terms, start, optimizer, 8, label="").positions
    assert optimizer.positions.T.is_contiguous()
    assert distance(ours - start, cpus - start) < 1e-3


def test_a_term_without_a_twin_keeps_the_whole_descent_on_the_cpu(device):
    class Centring(Term):
        def gradient(self, positions, step):
            return positions.copy()

    terms, start = [JointRepulsion(50), Centring()], clumps(50, 2, 2)[0]
    cpus = descend(terms, start, Adam(constant(0.1)), 5, label="").positions
    with using("torch", device):
        ours = descend(terms, start, Adam(constant(0.1)), 5, label="").positions
    np.testing.assert_array_equal(ours, cpus)


def test_a_map_too_wide_for_a_grid_takes_a_tree_that_follows_the_points(device):
    ours = DeviceObjective([JointRepulsion(5001, angle=0.9)], device)
    first = clumps(5001, 3, 100)[0]
    ours.refresh(ours.load(first, np.float32))
    for positions, n_steps in (first, 1), (1.1 * first, 1), (first[::-1].copy(), 5):
        for step in range(n_steps):
            gradient = ours.read(ours.gradient(ours.load(positions, np.float32), step))
        expected = Objective([JointRepulsion(5001, "exact")]).gradient(positions, 1)
        assert distance(gradient, expected) < 0.02


def test_edges_that_do_not_fit_the_device_give_the_same_gradient(device, monkeypatch):
    terms, positions = [Attraction(random_edges(300, 1), 0, True)], clumps(300, 2, 2)[0]
    held = DeviceObjective(terms, device)
    monkeypatch.setattr("beltrami.layout.torch.edges.free_bytes", lambda device: 0)
    sent, tensor = DeviceObjective(terms, device), held.load(positions, np.float32)
    assert torch.equal(held.gradient(tensor, 1), sent.gradient(tensor, 1))


def scores(X, y, Y):
    near, on_map = (NearestNeighbors(n_neighbors=15).fit(Z).kneighbors()[1] for Z in (X, Y))
    recall = (near[:, None] == on_map[..., None]).any(axis=2).mean()
    return trustworthiness(X, Y), recall, (y[on_map] == y[:, None]).mean()


@pytest.mark.parametrize("method", [bt.TSNE, bt.UMAP, bt.FaithfulMap])
def test_maps_score_as_the_cpus_do(method, monkeypatch, device, fast_products):
    # t-SNE then takes the grid while the map is small, and the tree once that is quicker.
    monkeypatch.setattr(fields, "_EXACT_POINTS", 0)
    X, y = (part[:700] for part in load_digits(return_X_y=True))
    ours = method(backend="torch", device=device).fit_transform(X)
    cpus = method().fit_transform(X)
    assert not np.array_equal(ours, cpus)
    np.testing.assert_allclose(scores(X, y, ours), scores(X, y, cpus), atol=0.02)


@pytest.mark.parametrize(("method", "length"), [(bt.TSNE, "max_iter"), (bt.UMAP, "n_epochs")])
def test_a_run_repeats_and_seldom_waits_for_the_device(method, length, monkeypatch, device):
    monkeypatch.setattr(fields, "_EXACT_POINTS", 0)
    X, reads = bt.find_neighbors(load_digits().data[:400], 90), []
    for name in "__float__", "__bool__", "__int__", "item", "cpu":
        read = getattr(torch.Tensor, name)
        monkeypatch.setattr(torch.Tensor, name, lambda t, read=read: reads.append(1) or read(t))
    model = method(backend="torch", device=device, **{length: 100})
    first = model.fit_transform(X)
    assert 1 <= len(reads) <= 12
    np.testing.assert_array_equal(first, model.fit_transform(X))
