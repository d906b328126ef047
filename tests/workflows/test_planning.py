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
