"""Each objective is written out in float64, and each gradient is held to its finite differences."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.special import entr, rel_entr
from scipy.stats import zscore
from sklearn.isotonic import IsotonicRegression

from beltrami.layout.edges import Edges
from beltrami.layout.objective import Objective
from beltrami.layout.schedules import constant
from beltrami.layout.terms.attraction import Attraction, spring_pull
from beltrami.layout.terms.cohesion import Cohesion
from beltrami.layout.terms.correlation import DistanceCorrelation
from beltrami.layout.terms.cross_entropy import CrossEntropy
from beltrami.layout.terms.density import DensityCorrelation
from beltrami.layout.terms.ranks import RankStress
from beltrami.layout.terms.repulsion import ConditionalRepulsion, JointRepulsion
from beltrami.layout.terms.stress import AllPairs, ListedPairs, Stress

N = 48
dimensions = pytest.mark.parametrize("d", [1, 2, 3])


@pytest.fixture
def conditional():
    rng = np.random.default_rng(0)
    p = rng.random((N, N)) * (rng.random((N, N)) < 0.3) * (1 - np.eye(N))
    return p / p.sum(axis=1, keepdims=True)


def scatter(d):
    return np.random.default_rng(1).normal(size=(N, d)).astype(np.float32)


def finite_differences(objective, positions, h=1e-5):
    moves = h * np.eye(positions.size).reshape(-1, *positions.shape)
    slopes = [objective(positions + move) - objective(positions - move) for move in moves]
    return np.reshape(slopes, positions.shape) / (2 * h)


def assert_close(result, expected, tolerance):
    assert np.linalg.norm(result - expected) < tolerance * np.linalg.norm(expected)


@dimensions
def test_tsne_gradient_and_value(conditional, d):
    P, Y = (conditional + conditional.T) / (2 * N), scatter(d)

    def objective(Y):
        w = (1 - np.eye(N)) / (1 + cdist(Y, Y, "sqeuclidean"))
        return rel_entr(P, w / w.sum()).sum()

    edges = Edges.pack(sparse.csr_array(P))
    divergence = Objective([Attraction(edges, entr(P).sum(), heavy=True), JointRepulsion(N)])
    assert divergence.value(Y) == pytest.approx(objective(Y), rel=1e-4)
    assert_close(divergence.gradient(Y, 1), finite_differences(objective, Y), 1e-4)


@dimensions
def test_sne_gradient_and_value(conditional, d):
    Y = scatter(d)

    def objective(Y):
        w = (1 - np.eye(N)) * np.exp(-cdist(Y, Y, "sqeuclidean"))
        return rel_entr(conditional, w / w.sum(axis=1, keepdims=True)).sum()

    edges = Edges.pack(sparse.csr_array(conditional + conditional.T) / 2)
    springs = Attraction(edges, entr(conditional).sum(), heavy=False)
    divergence = Objective([springs, ConditionalRepulsion(np.ones(N, np.float32))])
    assert divergence.value(Y) == pytest.approx(objective(Y), rel=1e-4)
    assert_close(divergence.gradient(Y, 1), finite_differences(objective, Y), 1e-4)


@pytest.mark.parametrize("d", [2, 5])
@pytest.mark.parametrize(("repulsion", "steps", "tolerance"), [(0, 1, 1e-4), (100, 3000, 0.02)])
def test_umap_gradient_is_right_on_average(conditional, d, repulsion, steps, tolerance):
    W, a, b = conditional + conditional.T, 1.6, 0.9
    # A jittered lattice keeps every pair outside the range where forces are capped.
    Y = np.float32(0.05 * scatter(d))
    Y[:, :2] += 0.8 * np.column_stack(np.divmod(np.arange(N), 7))
    degrees, pairs = W.sum(axis=1), ~np.eye(N, dtype=bool)
    negative = repulsion * np.add.outer(degrees, degrees) / (4 * N)

    def objective(Y):
        near = 1 / (1 + a * cdist(Y, Y)[pairs] ** (2 * b))
        return -(W[pairs] * np.log(near) + negative[pairs] * np.log(1 - near)).sum()

    entropy = CrossEntropy(Edges.pack(sparse.csr_array(W)), a, b, repulsion, constant(1), seed=0)
    mean = np.mean([entropy.gradient(Y, step) for step in range(steps)], axis=0, dtype=float)
    assert_close(mean, finite_differences(objective, Y), tolerance)


def test_each_term_of_tsne_and_sne_has_its_own_gradient(conditional):
    P, Y, others = (conditional + conditional.T) / 2, scatter(2), 1 - np.eye(N)
    edges, totals = Edges.pack(sparse.csr_array(P)), np.float32(np.arange(N) > 0)

    def squares(Y):
        return cdist(Y, Y, "sqeuclidean")

    for term, objective in (
        (Attraction(edges, 0, heavy=True), lambda Y: (P * np.log1p(squares(Y))).sum()),
        (Attraction(edges, 0, heavy=False), lambda Y: (P * squares(Y)).sum()),
        (JointRepulsion(N), lambda Y: np.log((others / (1 + squares(Y))).sum())),
        (
            ConditionalRepulsion(totals),
            lambda Y: totals @ np.log((others * np.exp(-squares(Y))).sum(axis=1)),
        ),
    ):
        value, gradient = term.value_and_gradient(Y, 1)
        assert value == pytest.approx(objective(Y), rel=1e-4)
        assert_close(gradient, finite_differences(objective, Y), 1e-4)


@dimensions
@pytest.mark.parametrize("term", [Stress, RankStress])
@pytest.mark.parametrize("listed", [False, True])
def test_stress_gradient_and_value(term, listed, d):
    rng, Y = np.random.default_rng(0), scatter(d).astype(float)
    given, mass = pdist(Y) + rng.uniform(size=N * (N - 1) // 2), rng.uniform(1, 3, N)
    W = np.outer(mass, mass) * (1 - np.eye(N))
    weights, matrix = squareform(W), sparse.csr_array(squareform(given))

    def objective(Y):
        targets = given
        if term is RankStress:
            targets = IsotonicRegression().fit_transform(given, pdist(Y), sample_weight=weights)
            targets /= np.sqrt(np.average(targets**2, weights=weights))
        return weights @ (pdist(Y) - targets) ** 2

    pairs = AllPairs(given, mass)
    if listed:
        pairs = ListedPairs(matrix.data, W[W > 0] / 2, matrix.indptr, matrix.indices)
    assert term(pairs).value(Y) == pytest.approx(objective(Y))
    assert_close(term(pairs).gradient(Y, 1), finite_differences(objective, Y, 1e-6), 1e-5)


@dimensions
def test_distance_correlation_gradient_and_value_with_every_point_a_landmark(d):
    Y, targets = scatter(d), squareform(pdist(np.random.default_rng(2).normal(size=(N, 5))))
    targets = (targets - targets.mean()) / targets.std()

    def objective(Y):
        lengths = cdist(Y, Y)
        return 1 - np.mean(lengths * targets) / np.sqrt(lengths.var() + 0.5**2)

    term = DistanceCorrelation(np.arange(N), np.float32(targets), least_spread=0.5)
    value, gradient = term.value_and_gradient(Y, 1)
    assert value == pytest.approx(objective(Y), rel=1e-4)
    assert_close(gradient, finite_differences(objective, Y), 1e-4)


def test_cohesion_gradient_and_value(conditional):
    P, Y = (conditional + conditional.T) / (4 * N), 5 * scatter(2)

    def objective(Y):
        return 0.5 * np.log(2 + np.average(100 * np.log1p(cdist(Y, Y) ** 2 / 100), weights=P))

    term = Cohesion(Attraction(Edges.pack(sparse.csr_array(P)), 0, heavy=True), total=0.5)
    term.refresh(Y)
    value, gradient = term.value_and_gradient(Y, 1)
    assert value == pytest.approx(objective(Y), rel=1e-4)
    assert_close(gradient, finite_differences(objective, Y), 1e-4)


def test_density_correlation_gradient_and_value(conditional):
    W, Y, targets = conditional + conditional.T, scatter(2), zscore(np.arange(N))

    def objective(Y):
        squares = cdist(Y, Y, "sqeuclidean")
        near = (W > 0) / (1 + 1.6 * squares**0.9)
        radii = np.log((near * squares).sum(axis=1) / near.sum(axis=1))
        return 1 - np.mean(radii * targets) / np.sqrt(radii.var() + 0.1)

    term = DensityCorrelation(Edges.pack(sparse.csr_array(W)), targets, 1.6, 0.9, 0.1)
    value, gradient = term.value_and_gradient(Y, 1)
    assert value == pytest.approx(objective(Y), rel=1e-4)
    assert_close(gradient, finite_differences(objective, Y), 1e-3)


def test_a_gradient_serves_for_its_lifetime_at_each_steps_weight(conditional):
    edges, Y = Edges.pack(sparse.csr_array(conditional)), scatter(2)
    objective = Objective([Attraction(edges, 0, False, weight=float, lifetime=constant(2))])
    springs = 4 * (Y - conditional @ Y)
    for step, measured_at in (1, 1), (2, 1), (3, 3), (4, 3):
        assert_close(objective.gradient(step * Y, step), step * measured_at * springs, 1e-4)


def test_strong_and_faint_edges_add_up_to_all(conditional):
    P, Y = sparse.csr_array(conditional), scatter(2)
    limit = P.data[0]
    faint = np.where(conditional < limit, conditional, 0)
    parts = [Attraction(Edges.pack(P, *ends), 0, False) for ends in ((0, limit), (limit, 1))]
    assert_close(Objective(parts).gradient(Y, 1), 4 * (Y - conditional @ Y), 1e-4)
    np.testing.assert_allclose(parts[0].edges.degrees, faint.sum(axis=1), atol=1e-5)


def test_packing_keeps_many_small_weights_beside_a_large_one():
    n = 2**21  # Leaves ten bits for a weight.
    weights = np.float32([1, *np.full(999, 1e-4)])
    columns = np.arange(n - 1000, n)
    edges = Edges.pack(sparse.csr_array((weights, (np.zeros(1000, int), columns)), shape=(n, n)))
    positions = np.zeros((n, 2), np.float32)
    positions[columns[0], 0] = positions[columns[1:], 1] = -1
    np.testing.assert_allclose(spring_pull(edges, positions)[0], [1, 0.0999], atol=1e-3)
