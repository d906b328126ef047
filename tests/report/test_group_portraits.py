import numpy as np
import pandas as pd
import pytest

import beltrami as bt
from beltrami.report.group_portraits import group_portraits
from beltrami.report.page import render
from beltrami.report.user_columns import Columns
from tests.data import shared_file


def portrayed(data, labels, **options):
    prepared = bt.read_features(data, **options)
    return group_portraits(Columns(prepared, None, "euclidean"), labels[prepared.rows], 0)


def test_traits_are_in_the_tables_own_units_and_no_gap_is_filled():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 2
    frame = pd.DataFrame(
        {
            "income": rng.lognormal(8 + 3 * labels, 1),
            "age": rng.normal(40, 10, 600),
            "region": np.where(labels, "north", rng.choice(["south", "east"], 600)),
        }
    )
    frame.loc[rng.random(600) < 0.3, "income"] = np.nan
    portrait = portrayed(frame, labels, categories="use")[1]
    assert portrait.name == "region: north, high income"
    medians = frame.groupby(labels)["income"].median()
    income = portrait.features[1]
    assert (income.inside, income.outside) == pytest.approx((medians[1], medians[0]))


def test_news_is_named_by_words_and_not_by_its_vectors():
    path = shared_file("news.parquet")
    labels, topics = pd.factorize(pd.read_parquet(path, columns=["label"])["label"])
    found = dict(zip(topics, portrayed(path, labels), strict=True))
    assert not any(portrait.features for portrait in found.values())
    for topic, word in {"Sports": "game", "Business": "oil", "World": "iraq"}.items():
        assert word in [trait.value.lower() for trait in found[topic].words]


def test_names_reach_the_result_and_the_page_as_text():
    rng = np.random.default_rng(0)
    side = np.repeat([0, 1], [90, 60])
    frame = pd.DataFrame(rng.normal(size=(150, 2)) + 20 * side[:, None], columns=["<b>u", "v"])
    frame["note"] = [
        f"<script>alert({i})</script> a long note that is all about {['apples', 'pears'][s]}"
        for i, s in enumerate(side)
    ]
    result = bt.cluster(frame, clusters=2)
    assert result.attrs["names"] == {0: "low <b>u, low v", 1: "high <b>u, high v"}
    assert "Cluster 1: 60 rows (40%): high <b>u, high v." in result.attrs["notes"]
    page = render(bt.explore(frame, methods="pca").report)
    assert "high &lt;b&gt;u, high v" in page
    assert ">pears</bdi>" in page
    assert "<script>alert" not in page
