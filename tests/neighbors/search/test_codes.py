import numpy as np
import pytest

from beltrami.neighbors.search.codes import CellTable, coded
from beltrami.neighbors.search.quantizer import Partition
from tests.neighbors import brute


@pytest.fixture(scope="module", params=[21, 70], ids=["odd width", "wider than the cells' axes"])
def made(request):
    sketches = brute.clustered(2500, request.param)
    partition = Partition.of(sketches, len(sketches), 0)
    table, order = CellTable.of(partition, [coded(p, partition) for p in np.split(sketches, [999])])
    return sketches[order], table


def test_visits_are_the_cells_within_reach(made):
    sketches, table = made
    axes, partition = min(sketches.shape[1] - 1, 48), table.partition
    squares = brute.distances(sketches[:101, :axes], partition.centres[:, :axes]) ** 2
    nearest, homes = squares.min(axis=1, keepdims=True), squares.argmin(axis=1)
    true = (squares - nearest) / (nearest + partition.spreads[homes, None])
    true[np.arange(101), homes] = -1
    queries, cells, remoteness = partition.visits(sketches[:101], 0.7)
    assert len(cells) == np.count_nonzero(true <= 0.7)
    np.testing.assert_allclose(remoteness, true[queries, cells], atol=1e-5)
    np.testing.assert_array_equal(table.cells(np.arange(101)), homes)


def test_coding_keeps_four_digits(made):
    sketches, table = made
    np.testing.assert_allclose(table.sketches(np.arange(2500)), sketches, atol=1e-3)


@pytest.mark.parametrize("size", [1, 18, 300, 2500])
def test_shortlists_hold_the_lowest_scores(made, size):
    sketches, table = made
    squares = brute.distances(sketches[::25], sketches) ** 2
    found = np.take_along_axis(squares, table.shortlists(sketches[::25], np.inf, size), axis=1)
    np.testing.assert_allclose(found, np.sort(squares)[:, :size], rtol=2e-3, atol=0.1)


def test_equal_scores_still_give_full_lists_of_different_points():
    sketches = np.repeat(np.eye(3, 9, dtype=np.float32), 400, axis=0)
    partition = Partition.of(sketches, len(sketches), 0)
    table, order = CellTable.of(partition, [coded(sketches, partition)])
    lists = table.shortlists(sketches[:1], 0.1, 30)
    assert len(set(order[lists[0]]) & set(range(400))) == 30
