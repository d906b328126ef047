"""Which maps ``explore`` makes unasked. Programs read them from the result by name."""

from types import SimpleNamespace

import pytest

from beltrami.workflows.planning import default_plans


@pytest.mark.parametrize(
    ("name", "limit"), [("tsne", 250_000), ("faithful", 250_000), ("sne", 1000)]
)
def test_a_map_is_made_up_to_the_size_that_the_manual_gives(name, limit):
    def planned(n_points):
        points = SimpleNamespace(n_points=n_points, n_columns=10, has_coordinates=True)
        return [plan.name for plan in default_plans(points, None, None)[0]]

    assert name in planned(limit)
    assert name not in planned(limit + 1)


@pytest.mark.parametrize(
    ("n_points", "ways", "names"),
    [
        (20_001, 12, "pca umap faithful"),
        (20_000, 12, "pca isomap eigenmaps diffusion umap tsne faithful"),
        (20_001, 2, "pca isomap eigenmaps diffusion umap tsne faithful"),
    ],
)
def test_large_data_of_many_dimensions_gets_only_the_maps_that_suit_it(n_points, ways, names):
    points = SimpleNamespace(n_points=n_points, n_columns=50, has_coordinates=True)
    plans, left_out = default_plans(points, SimpleNamespace(dimension=ways), None)
    assert [plan.name for plan in plans] == names.split()
    assert ("Isomap" in left_out) == ("isomap" not in names)
