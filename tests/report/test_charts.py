import numpy as np
import pytest

from beltrami.report import charts


@pytest.mark.parametrize(
    ("most", "labels"),
    [
        (1, ["0", "0.2", "0.4", "0.6", "0.8", "1"]),
        (13.2, ["0", "5", "10", "15"]),
        (61_000, ["0", "20k", "40k", "60k", "80k"]),
        (np.nan, ["0", "0.2", "0.4", "0.6", "0.8", "1"]),
    ],
)
def test_an_axis_ends_at_the_first_round_number_that_holds_its_values(most, labels):
    axis = charts.from_zero("", most)
    assert [label for _, label in axis.ticks] == labels
    places = axis.pixels([value for value, _ in axis.ticks], 60, 0)
    assert places == pytest.approx(np.linspace(60, 0, len(labels)))
