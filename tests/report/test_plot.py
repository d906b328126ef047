import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import to_hex

import beltrami as bt
from beltrami.report import wording
from beltrami.runtime.wording import number

Y = np.random.default_rng(0).normal(size=(60, 3))
CLASSES = np.arange(60) % 3


@pytest.mark.parametrize("kind", [np.asarray, list, pd.Series, pd.Categorical, pl.Series])
def test_classes_get_a_trace_each_with_their_own_rows(kind):
    figure = bt.plot(Y[:, :2], color=kind(CLASSES))
    assert [trace.name for trace in figure.data] == ["0", "1", "2"]
    np.testing.assert_array_equal(figure.data[1].y, Y[CLASSES == 1, 1])
    assert len({trace.marker.color for trace in figure.data}) == 3
    assert figure.layout.yaxis.scaleanchor == "x"


def test_measurements_get_a_scale_and_three_columns_a_scene():
    (trace,) = bt.plot(Y, color=Y[:, 0]).data
    assert trace.type == "scatter3d"
    np.testing.assert_array_equal(trace.marker.color, Y[:, 0])
    np.testing.assert_array_equal(trace.z, Y[:, 2])


def test_no_row_is_lost_to_gaps_or_to_very_many_categories():
    figure = bt.plot(Y[:, 0], color=[None, *(f"name {i}" for i in range(59))])
    assert len(figure.data) == 41
    assert sorted(np.concatenate([trace.x for trace in figure.data])) == sorted(Y[:, 0])


def test_labels_stay_text_in_a_browser(visit, tmp_path):
    names = ["<b>x</b> &amp;", "<a href='x'>%{y}</a>"]
    colour = pd.Series(names * 30, name="<i>kind</i>")
    figure = bt.plot(Y[:, :2], color=colour, hover=colour, title="<br>t")
    figure.write_html(tmp_path / "plot.html")
    page = visit(tmp_path / "plot.html", wait=False)
    page.locator(".scatterlayer .point").first.hover(force=True)
    assert page.text_content(".hovertext .nums") in names
    assert set(page.locator(".legendtext").all_text_contents()) == set(names)
    assert page.text_content(".legendtitletext") == "<i>kind</i>"
    assert page.text_content(".gtitle") == "<br>t"


def test_wrong_shapes_are_named():
    with pytest.raises(ValueError, match=r"1 to 3 columns.*\(5, 4\)"):
        bt.plot(np.ones((5, 4)))
    with pytest.raises(ValueError, match="color needs one value for each of the 60 rows"):
        bt.plot(Y, color=[1, 2])


def test_numbers_are_short_but_never_misleading():
    written = [number(x) for x in np.array([4212.5, -0.012345, -0.0, 1.5, 100, 2e-7])]
    assert written == ["4,212", "−0.0123", "0", "1.5", "100", "2e−07"]
    assert wording.contrast(0.99612, 0.99648) == ("0.9961", "0.9965")
    shares = [wording.percent(x) for x in (0, 0.001, 0.5, 0.999, 1)]
    assert shares == ["0%", "under 1%", "50%", "over 99%", "100%"]


def test_skewed_amounts_and_dates_get_scales_in_their_own_units():
    pay = pd.Series(np.geomspace(1, 10_000, 60), name="pay")
    bar = bt.plot(Y[:, :2], color=pay).data[0].marker.colorbar
    assert (bar.title.text, bar.ticktext[2]) == ("pay (log scale)", "100")
    days = pd.Series(pd.date_range("2024-01-01", periods=60, tz="Asia/Tokyo"))
    marker = bt.plot(Y[:, :2], color=days).data[0].marker
    np.testing.assert_allclose(marker.color, np.linspace(0, 1, 60))
    assert marker.colorbar.ticktext[::4] == ("2024-01-01", "2024-02-29")


def test_categories_keep_their_own_order_and_long_labels_leave_room_for_the_map():
    sizes = pd.Categorical.from_codes(CLASSES, ["small", "medium", "x" * 300], ordered=True)
    figure = bt.plot(Y[:, :2], color=pd.Series(sizes, name="y" * 300))
    assert [trace.name for trace in figure.data] == ["small", "medium", "x" * 43 + "…"]
    assert len(figure.layout.legend.title.text) == 44


@pytest.mark.parametrize(
    "values",
    [
        pd.period_range("2020-01-01", periods=60, freq="D"),
        pd.to_timedelta(np.arange(60), "h"),
        np.arange(60).astype(object),
    ],
)
def test_periods_durations_and_boxed_numbers_get_a_scale(values):
    [trace] = bt.plot(Y[:, :2], color=values).data
    np.testing.assert_allclose(trace.marker.color / trace.marker.cmax, np.linspace(0, 1, 60))


def test_rows_without_a_number_are_drawn_in_grey():
    graded, absent = bt.plot(Y[:, :2], color=np.where(CLASSES, Y[:, 0], np.nan)).data
    assert (len(graded.x), len(absent.x), absent.name) == (40, 20, "no value")


def test_a_printed_figure_has_every_row_true_proportions_and_a_titled_legend():
    names = pd.Series(np.array(["_a", "$1 to $2", r"$\bad$"])[CLASSES], name="kind")
    figure = bt.plot(Y[:, :2], color=names, title="$^$", backend="matplotlib")
    figure.savefig(io.BytesIO())
    [axes] = figure.axes
    [dots] = axes.collections
    order = np.argsort(dots.get_offsets()[:, 0])
    np.testing.assert_array_equal(dots.get_offsets()[order], Y[np.argsort(Y[:, 0]), :2])
    legend = axes.get_legend()
    keys = zip(legend.get_texts(), legend.legend_handles, strict=True)
    colour_of = {text.get_text(): handle.get_color() for text, handle in keys}
    wanted = names[np.argsort(Y[:, 0])].map(colour_of).tolist()
    assert [to_hex(colour) for colour in dots.get_facecolors()[order]] == wanted
    assert (legend.get_title().get_text(), axes.get_aspect()) == ("kind", 1)


def test_a_printed_figure_in_three_dimensions_has_a_colour_bar():
    figure = bt.plot(Y, color=pd.Series(Y[:, 0], name="depth"), backend="matplotlib")
    figure.savefig(io.BytesIO())
    assert (figure.axes[0].name, figure.axes[1].get_ylabel()) == ("3d", "depth")
    with pytest.raises(ValueError, match="backend"):
        bt.plot(Y, backend="bokeh")
