"""What sets a group apart, in the user's own terms."""

import numpy as np
import pandas as pd
import pytest

import beltrami as bt
from beltrami.report.page import render
from beltrami.report.traits import naming_words, traits_of
from beltrami.report.user_columns import Columns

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
    traits = {trait.column: trait for trait in traits_of(columns, GROUPS, 4, 0)[1]}
    plan = traits["plan"]
    yearly = np.mean(CUSTOMERS["plan"][~FIRST] == "yearly")
    assert (plan.value, plan.inside, plan.outside) == ("yearly", pytest.approx(yearly), 0)
    for name in ("spend", "age"):
        assert traits[name].inside == pytest.approx(CUSTOMERS[name][~FIRST].median(), rel=1e-6)


def test_the_page_holds_the_columns_and_not_what_they_became():
    report = bt.explore(CUSTOMERS, methods="pca", categories="use").report
    assert {c.name: c.graded for c in report.columns} == {"plan": False, "spend": True, "age": True}
    assert "<bdi>plan</bdi>: <bdi>" in render(report)


def test_groups_of_vectors_are_named_by_the_words_of_their_texts():
    columns = columns_of(STORIES)
    words = naming_words(columns, GROUPS, 6)
    assert list(map(sorted, words)) == [["scored", "striker"], ["bank", "lent"]]
    assert traits_of(columns, GROUPS, 4, 0) == [[], []]
    assert naming_words(columns, rng.permutation(GROUPS), 6) == [[], []]
