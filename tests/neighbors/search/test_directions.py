import numpy as np

from beltrami.neighbors.search.codes import from_zero
from beltrami.neighbors.search.directions import Directions, at_least

RNG = np.random.default_rng(0)


def test_extents_are_products_with_unit_vectors_without_the_last_column():
    centroids, sketches = (RNG.normal(size=(n, 31)).astype(np.float32) for n in (45, 7))
    units = centroids[:, :-1] / np.linalg.norm(centroids[:, :-1], axis=1, keepdims=True)
    along = Directions(centroids).along(*from_zero(sketches))
    along, spares = np.split(along, [45], axis=1)
    assert np.isneginf(spares).all()
    np.testing.assert_allclose(along, sketches[:, :-1] @ units.T, atol=0.05)


def test_the_second_list_explains_what_the_first_leaves():
    # The second direction is nearly the first, so the third tells more, though it extends less.
    directions = Directions(np.float32([[1, 0, 0, 0], [1, 0.1, 0, 0], [0, 0, 1, 0]]))
    first, second = directions.lists(directions.along(*from_zero(np.float32([[5, -1, 2, 0]]))))
    assert (first.tolist(), second.tolist()) == ([0], [2])


def test_learned_directions_follow_the_groups():
    axes = np.eye(8, 9, dtype=np.float32)
    sketches = axes[RNG.integers(8, size=900)] + RNG.normal(0, 0.01, (900, 9)).astype(np.float32)
    along = Directions.of(sketches.__getitem__, 900, 0).along(*from_zero(axes))
    np.testing.assert_allclose(along.max(axis=1), 1, atol=0.01)


def test_the_directions_at_or_over_a_limit_are_listed_in_order():
    along = RNG.normal(size=(5, 64)).astype(np.float32)
    limits = np.float32([-9, 9, 0, 1, along[4, 40]])
    counts, found = at_least(along, limits)
    np.testing.assert_array_equal(counts, (along >= limits[:, None]).sum(axis=1))
    np.testing.assert_array_equal(found, np.nonzero(along >= limits[:, None])[1])
