import numpy as np
import pandas as pd
import polars as pl
import pytest

import beltrami as bt
from beltrami.report import wording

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
    written = [wording.number(x) for x in np.array([4212.5, -0.012345, -0.0, 1.5, 100, 2e-7])]
    assert written == ["4,212", "−0.0123", "0", "1.5", "100", "2e−07"]
    assert wording.contrast(0.99612, 0.99648) == ("0.9961", "0.9965")
    shares = [wording.percent(x) for x in (0, 0.001, 0.5, 0.999, 1)]
    assert shares == ["0%", "under 1%", "50%", "over 99%", "100%"]
