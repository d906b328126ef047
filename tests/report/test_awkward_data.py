"""Tables and arrays of every awkward kind must give a page that works."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import beltrami as bt
from beltrami.report.drawing import paint
from beltrami.report.page import render
from tests.report.driving import press, selection, settle, texts

N = 90
RNG = np.random.default_rng(0)
GROUP = np.arange(N) % 3
COUNTS = RNG.poisson(np.eye(3)[GROUP].repeat(10, axis=1) * 20)
COUNTS[4, 0] = 120
FRAME = pd.DataFrame(
    {
        "tiny": 1e-30 * (GROUP + RNG.normal(0, 0.05, N)),
        "huge": 1e30 * (GROUP + RNG.normal(0, 0.05, N)),
        "gaps": np.where(RNG.random(N) < 0.3, np.nan, GROUP + RNG.normal(0, 0.05, N)),
        "count": pd.array(COUNTS[:, 0], "Int64"),
        "ratio": np.where(np.arange(N) == 9, np.inf, RNG.random(N)),
        "flag": GROUP == 1,
        "when": pd.date_range("2020-01-01", periods=N),
        "kind": pd.Categorical(np.array(["a", "b", None])[GROUP]),
        "mixed": [[1, "x", None, 2.5][i % 4] for i in range(N)],
        "lists": [[i, i] for i in range(N)],
        "nothing": np.nan,
        "same": 1,
        "row": "é\u202e😀",
        "cluster": GROUP,
        "__proto__": "constructor",
    },
    index=2**60 + np.arange(N),
)
ARRAYS = {
    "sparse counts": sp.csr_array(COUNTS),
    "int8": COUNTS.astype(np.int8),
    "big-endian": COUNTS.astype(">f4"),
    "float16": COUNTS.astype(np.float16),
    "bool": COUNTS > 20,
    "lattice with copies": np.indices((4, 4)).reshape(2, -1).T.repeat(5, axis=0),
    "a line": np.arange(N)[:, None] * [1.0, 2.0, 0.0],
    "one far row": np.vstack([RNG.normal(size=(N, 3)), [1e9] * 3]),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_awkward_arrays_get_a_page_with_no_gaps_in_its_sentences(name):
    result = bt.explore(ARRAYS[name], methods="pca,isomap,tsne")
    assert not any("fault" in reason for reason in result.left_out.values())
    text = render(result.report).split("<body>")[1].split("<script")[0]
    assert not {"nan", "inf", "none", "None"} & set(text.replace(".", " ").split())


def test_every_kind_of_column_colours_the_map_and_downloads(visit, tmp_path):
    bt.explore(FRAME, methods="pca", carry="ratio,mixed").to_html(tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    for name in ["index", *FRAME]:
        page.select_option("#colour", label=name)
        settle(page)
        assert page.inner_text("#legend").strip()
        assert not any(word in page.inner_text("#legend") for word in ("NaN", "undefined", "∞"))
    page.click("#legend button")
    table = selection(page)
    assert list(table) == ["row_beltrami", "index", *FRAME, "cluster_beltrami"]
    assert table["index"] == list(map(str, FRAME.index))
    for name in ("tiny", "huge", "gaps", "ratio", "count"):
        np.testing.assert_array_equal([float(x or "nan") for x in table[name]], FRAME[name], name)
    assert table["row"][0] == "é\u202e😀"


def test_long_and_right_to_left_text_leaves_all_else_readable(visit, tmp_path):
    long = "long" * 80
    kinds = pd.Series(np.array(["\u202eabc", "Élan 10", "élan 9", "Zoo", "_x"])[np.arange(N) % 5])
    ids = [f"{i:02d}{'😀' * 60}" for i in range(N)]
    frame = pd.DataFrame({"id": ids, "kind": kinds, long: GROUP + RNG.normal(0, 0.05, N)})
    frame["size"] = RNG.normal(size=N)
    options = {"methods": "pca", "color": "kind", "categories": "carry"}
    bt.explore(frame, output=tmp_path / "r.html", **options)
    page = visit(tmp_path / "r.html")
    legend = [text.strip("\u2068\u2069") for text in texts(page, "#legend button bdi")]
    assert legend == [group.name for group in paint(kinds, N).groups]
    assert legend == ["_x", "élan 9", "Élan 10", "Zoo", "\u202eabc"]
    page.locator("#legend button").last.click()
    assert texts(page, "#panel .row-words span")[0].startswith("\u2068\u202eabc\u2069 · ")
    assert page.evaluate("document.querySelector('main').textContent.isWellFormed()")
    assert max(map(len, texts(page, ".traits th"))) < 100
    page.focus("#map")
    press(page, "ArrowLeft")
    page.wait_for_selector("#tip")
    assert page.locator("#tip").evaluate("tip => tip.scrollWidth <= tip.clientWidth")
