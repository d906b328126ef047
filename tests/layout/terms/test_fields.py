import numpy as np
import pytest
from scipy.spatial.distance import cdist

from beltrami import TSNE
from beltrami.layout.terms.fields import FieldSum
from beltrami.layout.terms.grid import Grid
from beltrami.layout.terms.pairs import exact_field, tree_field
from beltrami.layout.terms.tree import Tree
from beltrami.runtime.threads import threads

both_kernels = pytest.mark.parametrize("heavy", [True, False], ids=["heavy", "gaussian"])


def clumps(n, d, size):
    rng = np.random.default_rng(0)
    positions = rng.normal(size=(6, d))[rng.integers(6, size=n)] + 0.3 * rng.normal(size=(n, d))
    return np.float32(size * positions), np.float32(rng.uniform(0.5, 2, n))


def brute_force(positions, charges, heavy, rows=300):
    Y = positions.astype(float)
    square = cdist(Y[:rows], Y, "sqeuclidean")
    near = 1 / (1 + square) if heavy else np.exp(-square)
    np.fill_diagonal(near, 0)
    weights = charges * (near**2 if heavy else near)
    return near @ charges, weights.sum(axis=1)[:, None] * Y[:rows] - weights @ Y


def error(field, expected):
    pairs = zip(field, expected, strict=True)
    return max(np.linalg.norm(a[: len(b)] - b) / np.linalg.norm(b) for a, b in pairs)


@both_kernels
@pytest.mark.parametrize(("n", "d"), [(2, 2), (17, 1), (2001, 2), (333, 3)])
def test_exact_field_is_the_plain_sum(n, d, heavy):
    positions, charges = clumps(n, d, 1)
    expected = brute_force(positions, charges, heavy)
    assert error(exact_field(positions, charges, heavy), expected) < 2e-5


def test_exact_field_counts_coincident_points():
    potential, push = exact_field(np.ones((20, 2), np.float32), np.ones(20, np.float32), True)
    assert (potential == 19).all()
    assert not push.any()


@both_kernels
@pytest.mark.parametrize(("d", "size"), [(1, 1e-5), (1, 50), (2, 1e-5), (2, 1), (2, 8), (3, 1)])
def test_interpolated_field_agrees_with_the_exact_sum(d, size, heavy):
    positions, charges = clumps(12_000, d, size)
    corner = positions.min(axis=0)
    grid = Grid.covering(positions.max(axis=0) - corner, heavy)
    field = FieldSum(len(positions), heavy)._on_grid(grid, positions, corner, charges)
    assert error(field(), brute_force(positions, charges, heavy)) < 0.015


def test_the_coarser_grid_of_a_crowded_map_stays_close_to_the_exact_sum():
    positions, charges = clumps(50_000, 2, 35)
    field = FieldSum(len(positions), True).prepare(positions, charges)()
    assert error(field, brute_force(positions, charges, True, rows=100)) < 0.04


def test_a_rough_sum_keeps_the_normalisation_and_the_direction_of_the_push():
    positions, charges = clumps(20_000, 2, 25)
    potential, push = FieldSum(len(positions), True).prepare(positions, charges, rough=True)()
    exact_potential, exact_push = brute_force(positions, charges, True, rows=100)
    assert potential[:100].sum() == pytest.approx(exact_potential.sum(), rel=0.01)
    assert np.corrcoef(push[:100].ravel(), exact_push.ravel())[0, 1] > 0.95


@both_kernels
@pytest.mark.parametrize(("angle", "tolerance"), [(0.0, 2e-5), (0.7, 0.03)])
@pytest.mark.parametrize(("n", "d"), [(5, 2), (3001, 2), (3001, 3)])
def test_tree_field_agrees_with_the_exact_sum(n, d, angle, tolerance, heavy):
    positions, charges = clumps(n, d, 6 if n > 5 else 1)
    positions[1] = positions[0]
    tree = Tree.build(positions, charges, np.arange(n))
    assert error(tree_field(tree, heavy, angle), brute_force(positions, charges, heavy)) < tolerance


def test_tree_cells_summarise_their_points():
    positions, charges = clumps(1000, 2, 3)
    positions = positions.round()  # Ties are the hard case for a median split.
    tree = Tree.build(positions, charges, np.arange(1000))
    assert sorted(tree.order) == list(range(1000))
    for (first, last, _), cell, box in zip(tree.spans, tree.cells, tree.boxes, strict=True):
        inside, weights = positions[tree.order[first:last]], charges[tree.order[first:last]]
        summary = [*np.average(inside, axis=0, weights=weights), weights.sum()]
        np.testing.assert_allclose(cell, summary, rtol=1e-4, atol=1e-5)
        np.testing.assert_array_equal(box.T, [inside.min(axis=0), inside.max(axis=0)])


@both_kernels
def test_one_stray_point_does_not_blow_up_the_grid(heavy):
    positions, charges = clumps(6000, 2, 3)
    positions[-1] = 1e5
    field = FieldSum(6000, heavy).prepare(positions, charges)()
    assert error(field, brute_force(positions, charges, heavy)) < 0.03


@pytest.mark.parametrize("method", ["auto", "barnes_hut"])
def test_field_has_the_same_bits_on_any_number_of_threads(method):
    positions, charges = clumps(40_000, 2, 10)
    fields = []
    for n_jobs in 1, 3:
        with threads(n_jobs):
            fields.append(
                np.column_stack(FieldSum(40_000, True, method).prepare(positions, charges)())
            )
    np.testing.assert_array_equal(*fields)


@both_kernels
@pytest.mark.parametrize("shift", [0.01, 5])
def test_the_field_follows_points_that_have_moved_whether_or_not_it_was_watched(shift, heavy):
    positions, charges = clumps(5000, 3, 6)
    moved = positions + np.float32(np.random.default_rng(1).normal(0, shift, positions.shape))
    repulsion = FieldSum(5000, heavy, "barnes_hut")
    repulsion.prepare(positions, 2 * charges)
    first, again = (repulsion.prepare(moved, charges)() for _ in range(2))
    assert error(first, brute_force(moved, charges, heavy)) < 0.03
    np.testing.assert_array_equal(first[1], again[1])


def test_the_default_angle_of_tsne_is_good_to_two_percent():
    positions, charges = clumps(5000, 3, 20)
    field = FieldSum(5000, True, "barnes_hut", TSNE().angle).prepare(positions, charges)()
    assert error(field, brute_force(positions, charges, True)) < 0.02
