import numpy as np
import pytest

from beltrami.report.colouring import category_colours, scale_for

RANDOM = np.random.default_rng(0)
N = 5000


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (RANDOM.normal(size=N), "linear"),
        (RANDOM.exponential(size=N), "linear"),
        (RANDOM.normal(size=N) + 30 * (RANDOM.random(N) < 0.4), "linear"),
        (RANDOM.random(N) * (RANDOM.random(N) < 0.1), "linear"),
        (RANDOM.lognormal(8, 2, N), "log"),
        (RANDOM.lognormal(8, 2, N) * (RANDOM.random(N) < 0.5), "log"),
        (RANDOM.lognormal(8, 2, N) - 500, "rank"),
        (-RANDOM.lognormal(8, 2, N), "rank"),
    ],
)
def test_a_scale_is_the_plainest_that_spreads_out_the_rows(values, kind):
    scale = scale_for(values)
    assert scale.kind == kind
    positions = scale.positions(np.sort(values))
    assert np.all(np.diff(positions) >= 0)
    assert positions[[0, -1]].tolist() == [0, 1]
    lower, upper = np.quantile(positions[positions > 0], [0.25, 0.75])
    assert upper - lower > 0.2


def test_a_log_scale_puts_equal_ratios_equally_far_apart():
    scale = scale_for(np.geomspace(1, 10_000, 1001))
    np.testing.assert_allclose(scale.positions(np.array([10, 100, 1000])), [0.25, 0.5, 0.75])
    assert [label for _, label in scale.ticks] == ["1", "10", "100", "1,000", "10,000"]
    assert scale.titled("pay") == "pay (log scale)"


def test_one_wild_value_does_not_flatten_a_scale_and_its_end_says_so():
    scale = scale_for(np.append(np.linspace(0, 100, 999), 1e9))
    assert scale.positions(np.array([50.0])) == pytest.approx(0.5, abs=0.01)
    assert scale.ticks[-1] == (1, "≥ 99")


def test_labels_are_round_but_stay_at_their_places():
    def labels(values):
        return [label for _, label in scale_for(values).ticks]

    assert labels(np.geomspace(117, 386_219, 999)) == ["120", "890", "6,700", "51,000", "390,000"]
    assert labels(np.linspace(1994, 2034, 999)) == ["1994", "2004", "2014", "2024", "2034"]
    assert labels(np.linspace(1.04, 1.44, 999)) == ["1.04", "1.14", "1.24", "1.34", "1.44"]


def test_dates_are_labelled_as_finely_as_tells_them_apart():
    first = np.datetime64("2024-03-01").astype(float)
    labels = [scale_for(first + np.array([0, days]), True).ticks[-1][1] for days in (366, 8, 0.5)]
    assert labels == ["2025-03", "2024-03-09", "2024-03-01 12:00"]


def test_gaps_have_no_position_and_a_constant_has_one_label():
    scale = scale_for(np.array([3.0, np.nan, np.inf, 3.0]))
    assert np.isnan(scale.positions(np.array([np.nan, np.inf]))).all()
    assert [label for _, label in scale.ticks] == ["3"]
    assert scale_for(np.array([np.nan])).ticks == []


@pytest.mark.parametrize("count", [2, 6, 7, 11, 40])
def test_no_two_categories_have_the_same_or_nearly_the_same_colour(count):
    rgb = np.array([list(bytes.fromhex(colour[1:])) for colour in category_colours(count)])
    gaps = np.linalg.norm(rgb[:, None] - rgb, axis=2)[np.triu_indices(count, 1)]
    assert len(rgb) == count
    assert gaps.min() > 25
