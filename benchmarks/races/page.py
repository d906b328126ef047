"""A report of a million rows in Chromium without a GPU: its size, its opening and its redrawing."""

import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import beltrami as bt
from beltrami.report.group_levels import Level, pack_levels
from beltrami.report.page import render
from benchmarks.race import Contestant, Goal, Race

# The rows that are really explored for the made-up report.
_FITTED = 4000
# A made-up row is this share of its map's width from the fitted row that it imitates.
_SCATTER = 0.01
# The maps that a million rows of few dimensions get by default.
_METHODS = "umap,isomap,eigenmaps,pca"
# Keys are pressed this many times, and the median counts.
_PRESSES = 9

# Notes the milliseconds from each input until the frame that answers it has been painted.
_STOPWATCH = """() => {
  window.laps = [];
  for (const kind of ["keydown", "click"]) addEventListener(kind, () => {
    const start = performance.now();
    requestAnimationFrame(() => setTimeout(() => laps.push(performance.now() - start)));
  }, true);
}"""


def _table(scale):
    """Customers of eight kinds, with an id, a town and twenty measurements."""
    n, rng = max(_FITTED, round(1_000_000 * scale)), np.random.default_rng(0)
    kind = rng.integers(8, size=n)
    latent = rng.normal(size=(n, 4)) + rng.normal(0, 3, (8, 4))[kind]
    values = latent @ rng.normal(size=(4, 20)) + rng.normal(0, 0.3, (n, 20))
    frame = pd.DataFrame(values.round(3)).add_prefix("measure_")
    frame.insert(0, "customer", [f"C{number:07d}" for number in rng.permutation(n)])
    frame.insert(1, "town", [f"Town {number}" for number in rng.integers(300, size=n)])
    frame.insert(2, "kind", [f"kind {number}" for number in kind])
    return frame


def _fitted(frame):
    return bt.explore(frame, methods=_METHODS).report


def _made_up(frame):
    """The report of the first rows, grown to all: each row imitates the nearest of those."""
    n, rng = len(frame), np.random.default_rng(0)
    small = bt.explore(frame[:_FITTED], methods=_METHODS)
    report, X = small.report, frame.filter(like="measure_").to_numpy()
    like = bt.find_neighbors(X[:_FITTED], 1).query(X, 1)[0][:, 0]

    def grown(view):
        Y = view.coordinates[like]
        Y = Y + rng.normal(0, _SCATTER * np.ptp(Y, axis=0).max(), Y.shape)
        measures = {name: getattr(view, name)[like] for name in ("kept", "area", "angle")}
        return replace(view, coordinates=Y, **measures)

    def filled(column):
        if column.graded:
            return replace(column, cells=None, numbers=frame[column.name].to_numpy())
        return replace(column, cells=pa.array(frame[column.name], pa.string()))

    # A row's neighbours are any of those that imitate the same row.
    together = np.argsort(like, kind="stable")
    sizes = np.bincount(like, minlength=_FITTED)
    picks = (np.cumsum(sizes) - sizes)[like, None] + rng.integers(sizes[like, None], size=(n, 15))
    sections = {
        name: replace(one, by_row={key: values[like] for key, values in one.by_row.items()})
        for name, one in report.sections.items()
    }
    clusters, found = sections["clustering"], small.survey.clustering
    chosen = Level(found.labels, clusters.values["names"], clusters.values["cards"])
    finer = [
        Level(labels, [f"group {number}" for number in range(labels.max() + 1)], None)
        for labels in found.tree
        if labels.max() >= found.n_clusters
    ]
    sections["clustering"] = replace(clusters, packed={"groups": pack_levels(finer, chosen, like)})
    return replace(
        report,
        sections=sections,
        maps=[grown(view) for view in report.maps],
        columns=[filled(column) for column in report.columns],
        n_rows=n,
        n_measured=n,
        row_numbers=np.arange(n),
        neighbors=together[picks],
        copies=np.zeros(n, int),
    )


def _saved(report):
    """A page in a folder that lasts as long as the first item does."""
    folder = tempfile.TemporaryDirectory()
    (Path(folder.name) / "report.html").write_text(render(report), "utf-8")
    return folder, Path(folder.name) / "report.html"


def _milliseconds(page, *actions):
    """The median time that the page takes to answer these actions."""
    laps = []
    for act in actions:
        page.evaluate("laps.length = 0")
        act()
        page.wait_for_selector("#map[aria-busy=false]")
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        laps.append(max(page.evaluate("laps")))
    return float(np.median(laps))


def _visit(saved):
    """Open the page, then move the whole map, search it, and select by the legend."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        page = browser.new_page(viewport={"width": 1400, "height": 900}, reduced_motion="reduce")
        started = time.perf_counter()
        page.goto(saved[1].as_uri(), timeout=120_000)
        page.wait_for_selector("body[data-ready] #map[aria-busy=false]")
        figures = {"page MB": saved[1].stat().st_size / 1e6}
        figures["open s"] = time.perf_counter() - started
        page.evaluate(_STOPWATCH)

        def presses(*keys):
            return [lambda key=key: page.keyboard.press(key) for key in keys]

        page.focus("#map")
        moves = presses("Shift+ArrowLeft", "Shift+ArrowRight") * _PRESSES
        figures["redraw ms"] = _milliseconds(page, *moves[:_PRESSES])
        page.focus("#search")
        figures["search ms"] = _milliseconds(page, *presses(*"C0000123"))
        page.keyboard.press("Escape")
        figures["select ms"] = _milliseconds(page, lambda: page.click("#legend button"))
        page.focus("#map")
        figures["redraw selected ms"] = _milliseconds(page, *moves[:_PRESSES])
        browser.close()
    return figures


def _race(name, title, make_report):
    def goals(results):
        figures = results["beltrami"].quality
        limits = {"page MB": 60, "open s": 5, "redraw ms": 100, "redraw selected ms": 100}
        return [Goal(key, figures[key], at_most=limit) for key, limit in limits.items()]

    ours = Contestant("beltrami", _visit, prepare=lambda frame: _saved(make_report(frame)), warm=0)
    return Race(name, title, _table, [ours], lambda _, figures: figures, goals)


RACES = [
    _race("page-million", "A page of a million rows, with made-up maps", _made_up),
    _race("page-million-fitted", "The page of a real exploration of a million rows", _fitted),
]
