"""Tables and arrays of every awkward kind must give a page that works."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import beltrami as bt
from beltrami.report.page import render
from tests.report.driving import selection, settle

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
