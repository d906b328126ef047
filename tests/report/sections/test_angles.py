"""The angle along a loop, and a signal's phase, in ``explore``."""

import numpy as np
import pandas as pd

import beltrami as bt
from tests.diagnostics.shapes import blob
from tests.geometry.surfaces import degrees_off, klein_bottle, noisy, trefoil


def test_a_loop_gets_a_column_and_a_colour():
    X, t = trefoil(600)
    result = bt.explore(noisy(X, 0.05), methods="pca")
    assert list(result.survey.angles) == ["angle"]
    assert degrees_off(result.survey.angles["angle"], t) < 10
    on_page = result.report.sections["angles"].by_row["loopAngle"]
    assert degrees_off(np.radians(on_page), t) < 10
    assert bt.explore(blob(200, 3), methods="pca").survey.angles == {}


def test_a_signal_gets_a_phase_that_runs_evenly_forward_in_time():
    rng = np.random.default_rng(0)
    time = rng.permutation(1200)
    phase = 2 * np.pi * time / 61.3
    signal = np.sin(phase + 0.6 * np.sin(phase)) + rng.normal(0, 0.03, len(time))
    table = pd.DataFrame({"when": time, "level": signal})
    result = bt.explore(table, time="when", window=20, methods="pca")
    errors = np.exp(1j * (result.survey.angles["phase"] - phase[result.rows]))
    assert np.degrees(np.median(np.abs(np.angle(errors / errors.mean())))) < 5


def test_the_report_names_a_surface():
    said = repr(bt.explore(klein_bottle(3000), methods="pca", scale="none"))
    assert "a Klein bottle" in said
    assert "not orientable" in said


def test_the_page_colours_by_the_angle(visit, tmp_path):
    bt.explore(noisy(trefoil(400)[0], 0.03), methods="pca", output=tmp_path / "knot.html")
    page = visit(tmp_path / "knot.html")
    page.select_option("#colour", label="Angle")
    assert page.inner_text("#legend").split()[:4] == ["Angle", "0°", "180°", "360°"]
