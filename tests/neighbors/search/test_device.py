import numpy as np
import pytest

from beltrami import find_neighbors
from tests.neighbors import brute

torch = pytest.importorskip("torch")

from beltrami.neighbors.search import torch_scores  # noqa: E402

X = brute.clustered(3000)


@pytest.fixture(params=["held", "streamed"])
def calls(request, monkeypatch):
    """Counts the tiles scored on the device, whose memory is ample or scarce."""
    if request.param == "streamed":
        monkeypatch.setattr(torch_scores, "_CPU_BYTES", 10**7)
        monkeypatch.setattr(torch_scores, "_VECTORS", 0)
    calls, lowest = [], torch_scores.Vectors.lowest
    monkeypatch.setattr(
        torch_scores.Vectors, "lowest", lambda *a, **k: calls.append(1) or lowest(*a, **k)
    )
    return calls


@pytest.mark.parametrize("apart", [0, 1e6])
def test_an_exact_search_gives_the_cpus_result(calls, apart):
    rows = X[:1200].astype(np.float64) + apart * (np.arange(1200) % 2)[:, None]
    nb, plain = find_neighbors(rows, backend="torch"), find_neighbors(rows)
    assert calls
    np.testing.assert_array_equal(nb.indices, plain.indices)
    np.testing.assert_allclose(nb.distances, plain.distances, rtol=1e-12)


def test_ties_and_tiny_data_are_exact(calls):
    rows = np.random.default_rng(0).integers(2, size=(400, 12))
    for part in rows, rows[:5]:
        nb = find_neighbors(part, backend="torch")
        np.testing.assert_array_equal(nb.indices, find_neighbors(part).indices)


def test_an_inverted_file_has_at_least_its_stated_recall(calls):
    nb = find_neighbors(X, method="approximate", backend="torch", device="cpu")
    assert calls
    assert brute.recall(X, nb.indices) >= max(0.98, nb.recall - 0.005)


def test_the_callers_precision_settings_change_nothing_and_are_kept():
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu"):
            nb = find_neighbors(X[:1200], backend="torch", device="cpu", n_jobs=1)
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision(before)
    brute.assert_nearest(nb, brute.to_others(X[:1200]))
