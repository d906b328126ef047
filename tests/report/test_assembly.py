"""Sections are units: one is added in one place, and one that fails leaves the others whole."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import beltrami as bt
from beltrami.report import assembly, page
from beltrami.report.results import Content, Finding
from beltrami.report.section import Section
from beltrami.report.sections import SECTIONS, clusters, dimension, odd_rows, shape

BLOBS, _ = make_blobs(90, 4, centers=3, center_box=(-30, 30), random_state=1)


def test_a_new_section_is_measured_worded_and_keeps_its_rows_on_the_page(monkeypatch):
    def describe(study):
        return Content(
            findings=[Finding("Length", f"Row {study.found.longest} <wins>.", "", "odd")]
        )

    longest = Section(
        name="longest",
        title="Longest row",
        measure=lambda subject: np.linalg.norm(subject.columns.original, axis=1).argmax(),
        must_draw=lambda row: np.array([row]),
        describe=describe,
    )
    monkeypatch.setattr(assembly, "SECTIONS", [*SECTIONS, longest])
    monkeypatch.setattr(assembly, "MOST_DRAWN", 15)
    result, row = bt.explore(BLOBS, methods="pca"), np.argmax((BLOBS**2).sum(1))
    assert result.survey.longest == row
    assert row in result.report.row_numbers
    assert f"<h2>Row {row} &lt;wins&gt;.</h2>" in page.render(result.report)


@pytest.mark.parametrize(
    ("module", "step"),
    [
        (dimension, "find_dimension"),
        (shape, "find_topology"),
        (clusters, "Clustering"),
        (odd_rows, "find_outliers"),
    ],
)
def test_a_measurement_that_fails_is_named_and_the_page_is_still_made(monkeypatch, module, step):
    def fail(*_, **__):
        raise ValueError("No luck.")

    monkeypatch.setattr(module, step, fail)
    result, section = bt.explore(BLOBS, methods="pca"), module.SECTION
    assert getattr(result.survey, section.name) is None
    assert f"<strong>{section.title}:</strong> It failed. No luck." in page.render(result.report)


@pytest.mark.parametrize("verdict", ["clear", "weak"])
def test_only_weak_clusters_carry_a_caveat(monkeypatch, verdict):
    found = clusters.Clustering
    monkeypatch.setattr(clusters, "Clustering", lambda y, _, *rest: found(y, verdict, *rest))
    text = page.render(bt.explore(BLOBS, methods="pca").report)
    assert ("not cleanly separated" in text) == (verdict == "weak")


def test_a_category_along_an_axis_gets_commoner_and_distances_have_no_axes_to_tell():
    size = np.random.default_rng(0).normal(size=(200, 1))
    frame = pd.DataFrame({"size": size[:, 0], "kind": np.where(size[:, 0] > 0, "big", "small")})
    text = page.render(bt.explore(frame, methods="pca", categories="use").report)
    assert re.search("kind: (big|small)</bdi> gets (commoner|rarer)", text)
    assert re.search("size</bdi> (rises|falls)", text)
    apart = bt.explore(abs(size - size.T), methods="isomap", metric="precomputed")
    assert "Left to right" not in page.render(apart.report)
