"""What sets a group apart, in the user's own terms."""

import numpy as np
import pandas as pd
import pytest

import beltrami as bt
from beltrami.diagnostics.rows import words
from beltrami.report.group_portraits import group_portraits, level_portraits
from beltrami.report.user_columns import Columns
from tests.data import shared_file

rng = np.random.default_rng(0)
GROUPS = (rng.random(300) < 0.35).astype(int)
FIRST = GROUPS == 0
CUSTOMERS = pd.DataFrame(
    {
        "plan": np.where(FIRST, "monthly", rng.choice(["yearly", "lifetime"], 300, p=[0.7, 0.3])),
        "spend": np.where(FIRST, 10, 900) * rng.lognormal(0, 1, 300),
        "age": np.where(rng.random(300) < 0.2, np.nan, rng.normal(np.where(FIRST, 25, 60), 3)),
    }
)
TOPICS = np.where(FIRST, "striker scored", "bank lent")
STORIES = pd.DataFrame(
    {
        "story": [f"On day {i} the {topic} in the city" for i, topic in enumerate(TOPICS)],
        "vector": list(rng.normal(size=(300, 6)) + 20 * FIRST[:, None]),
    }
)


def columns_of(frame, **options):
    return Columns(bt.read_features(frame, **options), None, "euclidean")


def test_traits_are_shares_of_values_and_medians_of_the_cells_that_have_one():
    columns = columns_of(CUSTOMERS, categories="use")
    assert columns.prepared.schema.roles["spend"] == "amount"
    traits = {trait.column: trait for trait in group_portraits(columns, GROUPS, 0)[1].features}
    plan = traits["plan"]
    yearly = np.mean(CUSTOMERS["plan"][~FIRST] == "yearly")
    assert (plan.value, plan.inside, plan.outside) == ("yearly", pytest.approx(yearly), 0)
    for name in ("spend", "age"):
        assert traits[name].inside == pytest.approx(CUSTOMERS[name][~FIRST].median(), rel=1e-6)


def test_the_page_holds_the_columns_and_not_what_they_became():
    report = bt.explore(CUSTOMERS, methods="pca", categories="use").report
    assert {c.name: c.graded for c in report.columns} == {"plan": False, "spend": True, "age": True}
    lines = report.sections["clustering"].values["cards"][0].for_page()["traits"]
    assert any(line["subject"].startswith("plan: ") for line in lines)


def test_groups_of_vectors_are_named_by_the_words_of_their_texts():
    columns = columns_of(STORIES)
    found = group_portraits(columns, GROUPS, 0)
    assert [sorted(one.name.split(", ")) for one in found] == [
        ["scored", "striker"],
        ["bank", "lent"],
    ]
    assert not any(one.features for one in found)
    assert not any(one.words for one in group_portraits(columns, rng.permutation(GROUPS), 0))


def test_news_is_named_by_words_and_not_by_its_vectors():
    path = shared_file("news.parquet")
    labels, topics = pd.factorize(pd.read_parquet(path, columns=["label"])["label"])
    found = dict(zip(topics, group_portraits(columns_of(path), labels, 0), strict=True))
    assert not any(portrait.features for portrait in found.values())
    for topic, word in {"Sports": "game", "Business": "oil", "World": "iraq"}.items():
        assert word in [trait.value.lower() for trait in found[topic].words]


def test_names_reach_the_result_and_the_page_as_text(visit, tmp_path):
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
    bt.explore(frame, methods="pca", output=tmp_path / "r.html")
    card = visit(tmp_path / "r.html").locator(".cluster", has_text="high <b>u, high v")
    assert "pears" in card.locator(".words").inner_text()
    assert "<script>alert" in card.inner_text()
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<script>alert" not in page


def test_places_are_named_by_their_country_and_centre_not_by_a_slight_difference():
    random = np.random.default_rng(0)
    labels = np.arange(1200) % 3
    centres = np.array([[48.0, 2.0], [-17.0, 180.0], [-17.0, 30.0]])[labels]
    lat, lon = (centres + random.normal(0, 1.5, (1200, 2))).T
    country = np.where(labels == 2, random.integers(0, 300, 1200).astype(str), labels.astype(str))
    frame = pd.DataFrame({"lat": lat, "lon": (lon + 180) % 360 - 180})
    frame["country"], frame["people"] = "c" + country, random.normal(size=1200) + 0.4 * labels
    names = [
        one.name for one in group_portraits(Columns(bt.read_features(frame), None, ""), labels, 0)
    ]
    assert names[0] == "country: c0, near 48°N 2°E"
    assert names[1][:-1] == "country: c1, near 17°S 180°"
    assert names[2] == "near 17°S 30°E"


def test_levels_that_share_one_reading_of_the_texts_get_the_words_of_each_alone(monkeypatch):
    monkeypatch.setattr(words, "_TEXTS", 200)
    topics = np.arange(4000) % 4
    notes = np.array([f"We all spoke of the {one} today" for one in ("fig", "nut", "tea", "jam")])
    frame = pd.DataFrame({"note": [f"{note} at {i}" for i, note in enumerate(notes[topics])]})
    columns, levels = Columns(bt.read_features(frame), None, ""), [topics // 2, topics]
    together = level_portraits(columns, levels, 0)
    assert together == [group_portraits(columns, labels, 0) for labels in levels]
    assert [one.name for one in together[1]] == ["fig", "nut", "tea", "jam"]
