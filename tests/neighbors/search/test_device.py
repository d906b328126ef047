"""The searches on each PyTorch device, against brute force and against the CPU's."""

import numpy as np
import pytest

from beltrami import UMAP, find_neighbors
from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.inverted_file import InvertedFile
from beltrami.neighbors.search.sketch import Sketch
from beltrami.runtime.devices import using
from tests.neighbors import brute

torch = pytest.importorskip("torch")
torch_rows = pytest.importorskip("beltrami.neighbors.search.torch_rows")
torch_shortlists = pytest.importorskip("beltrami.neighbors.search.torch_shortlists")

X = brute.clustered(3000)


@pytest.fixture(params=[0.6, 0.009, 0.0], ids=["all held", "rounded held", "none held"])
def memory(request, monkeypatch):
    """A device with 30 MB free, of which ever less may hold the points."""
    monkeypatch.setattr(torch_rows, "free_bytes", lambda device: 3e7)
    monkeypatch.setattr(torch_rows, "_HELD", request.param)


@pytest.fixture
def on_cpu(monkeypatch):
    """Lists the number of queries in each tile that the CPU searched."""
    counts = []
    for kind, name in (ExactSearch, "nearest"), (InvertedFile, "nearest_to_points"):
        original = getattr(kind, name)

        def counted(self, queries, *rest, search=original):
            counts.append(len(queries))
            return search(self, queries, *rest)

        monkeypatch.setattr(kind, name, counted)
    return counts


def assert_as_on_the_cpu(nb, rows, **options):
    plain = find_neighbors(rows, nb.n_neighbors, **options)
    np.testing.assert_array_equal(nb.indices, plain.indices)
    np.testing.assert_allclose(nb.distances, plain.distances, rtol=1e-12)


@pytest.mark.parametrize("apart", [0, 300, 1e5])
def test_an_exact_search_gives_the_cpus_result(device, memory, on_cpu, apart):
    rows = X[:1200].astype(np.float64) + apart * (np.arange(1200) % 2)[:, None]
    nb = find_neighbors(rows, backend="torch", device=device)
    assert not on_cpu
    assert_as_on_the_cpu(nb, rows)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_extreme_units_and_wild_rows_are_exact(device, unit):
    rows = unit * X[:600].astype(np.float64)
    rows[:30] *= np.logspace(1, 30, 30)[:, None]
    rows[30:90] *= 1e-9
    nb = find_neighbors(rows, backend="torch", device=device)
    brute.assert_nearest(nb, brute.to_others(rows), atol=0)


def test_ties_and_tiny_data_are_exact(device, memory):
    for rows in np.random.default_rng(0).integers(2, size=(400, 12)), np.eye(200), X[:5]:
        assert_as_on_the_cpu(find_neighbors(rows, backend="torch", device=device), rows)


@pytest.mark.parametrize(
    "metric",
    ["cosine", "correlation", "sqeuclidean", "hellinger", "fisher_rao", "manhattan", "wasserstein"],
)
def test_each_metric_gives_its_nearest_rows(device, metric):
    rows = np.abs(X[:500])
    nb = find_neighbors(rows, metric=metric, backend="torch", device=device)
    brute.assert_nearest(nb, brute.to_others(rows, metric))


def test_new_rows_get_their_nearest(device, memory, on_cpu):
    nb = find_neighbors(X[:1200], backend="torch", device=device)
    with using("torch", device):
        found = nb.query(X[1100:1500])
    assert not on_cpu
    brute.assert_nearest(found, brute.distances(X[1100:1500], X[:1200]))


@pytest.mark.parametrize("size", [1, 7, 40])
def test_the_sifted_selection_is_a_plain_sort(device, size):
    products = np.random.default_rng(0).normal(size=(50, 4096))
    values, places = torch_shortlists._highest(torch.tensor(products, device=device), size)
    np.testing.assert_array_equal(np.sort(values.cpu()), np.sort(products)[:, -size:])
    np.testing.assert_array_equal(
        np.take_along_axis(products, places.cpu().numpy(), 1), values.cpu()
    )


@pytest.mark.parametrize("width", [10, 1000, 8000])
@pytest.mark.parametrize("precise", [False, True])
def test_the_bound_on_rounding_covers_the_devices_products(device, width, precise):
    # Rows of one sign make the errors of a sum that rounds down all point one way.
    rng = np.random.default_rng(0)
    rows = rng.uniform(1, 1.2, (300, width)) * rng.choice([-1, 1, 0], (300, 1))
    space = find_neighbors(rows + 0.01 * rng.normal(size=rows.shape), 1).cloud.space
    held = torch_rows.DeviceRows(space, device)
    lists = torch_shortlists.Shortlists.of(held, np.arange(300), None, 9, precise=precise)
    # The last candidate is no further than the furthest, so it must not be ruled out.
    assert not lists.hold_all_within(lists.raw.max(axis=1), 1.0).any()


def test_an_inverted_file_has_its_stated_recall_and_repeats(device, on_cpu, monkeypatch):
    monkeypatch.setattr("beltrami.neighbors.search.device._QUERIES", 100)
    nb, again = (
        find_neighbors(X, method="approximate", backend="torch", device=device, n_jobs=n_jobs)
        for n_jobs in (1, 3)
    )
    assert sum(on_cpu) < 0.01 * len(X)
    assert brute.recall(X, nb.indices) >= max(0.98, nb.recall - 0.005)
    np.testing.assert_array_equal(nb.indices, again.indices)
    np.testing.assert_array_equal(nb.distances, again.distances)


@pytest.mark.parametrize("apart", [0, 1e4])
def test_an_inverted_file_keeps_its_recall_in_far_clusters(device, memory, apart):
    rows = X + np.float32(apart) * (np.arange(len(X)) % 2)[:, None]
    nb = find_neighbors(rows, method="approximate", backend="torch", device=device)
    true = find_neighbors(rows, method="exact").indices
    assert (nb.indices[:, None] == true[..., None]).any(axis=2).mean() > 0.98


def test_the_callers_settings_change_nothing_and_are_kept(device, fast_products, monkeypatch):
    monkeypatch.setattr(torch_rows, "_UPLOAD", 400)
    nb = find_neighbors(X[:1200], backend="torch", device=device, n_jobs=3)
    brute.assert_nearest(nb, brute.to_others(X[:1200]))


def test_the_devices_sketches_are_the_cpus(device):
    space = find_neighbors(X[:500], 1).cloud.space
    sketch, some = Sketch.of(space, 0.07, 15, 0), space.select(np.arange(400, 100, -3))
    found = torch_rows.DeviceRows(space, device).renumbered(some).sketcher(sketch)(10, 90)
    np.testing.assert_allclose(found, sketch.of_queries(some.take(np.arange(10, 90))), atol=1e-6)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_search_and_a_map_run_on_the_callers_stream_in_little_memory():
    rows = brute.clustered(60_000, 400)
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 2 * rows.nbytes
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        with torch.cuda.stream(torch.cuda.Stream()):
            for method in "exact", "approximate":
                nb = find_neighbors(rows, method=method, backend="torch")
                assert brute.recall(rows, nb.indices) > 0.99
            Y = UMAP(n_epochs=20, backend="torch").fit_transform(nb)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert np.isfinite(Y).all()
