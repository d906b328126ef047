import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.stats import chi2_contingency, mannwhitneyu

import beltrami as bt
from beltrami.diagnostics.rows.grouping import Grouping
from beltrami.diagnostics.rows.naming import group_names
from beltrami.diagnostics.rows.traits import (
    Category,
    Numbers,
    Trait,
    category_traits,
    number_traits,
)
from beltrami.diagnostics.rows.words import word_table


def names(table):
    return dict(zip(table["group"], table["name"], strict=True))


def test_a_summary_has_categories_and_outcome_rates_and_not_what_is_as_common_elsewhere():
    rng = np.random.default_rng(0)
    groups = np.repeat(["new", "old"], [400, 600])
    new = groups == "new"
    frame = pd.DataFrame(
        {
            "months": rng.normal(np.where(new, 5, 40), 3),
            "noise": rng.normal(size=1000),
            "plan": np.where(rng.random(1000) < np.where(new, 0.7, 0.3), "monthly", "yearly"),
            "sex": rng.choice(["f", "m"], 1000),
        }
    )
    frame.loc[::7, "plan"] = None
    left = (rng.random(1000) < np.where(new, 0.3, 0.05)).astype(int)
    table = bt.explain(frame, groups, carried={"left": left}, summary=True)
    assert set(table["column"]) == {"months", "plan", "left"}
    assert names(table) == {"new": "low months, plan: monthly", "old": "high months, plan: yearly"}
    lines = table.set_index(["group", "column"])[["value", "here", "elsewhere"]]
    monthly = [(frame["plan"][side].dropna() == "monthly").mean() for side in (new, ~new)]
    assert lines.loc["new", "plan"].tolist() == pytest.approx(["monthly", *monthly])
    assert lines.loc["old", "left"].tolist() == pytest.approx(
        [1, left[~new].mean(), left[new].mean()]
    )


def test_groups_drawn_at_random_are_seldom_given_a_trait():
    rng = np.random.default_rng(0)
    grouping = Grouping.of(rng.integers(200, size=4000))
    categories = [Category(j, "abcde", rng.integers(5, size=4000)) for j in range(10)]
    numbers = Numbers(rng.lognormal(size=(4000, 30)), str)
    for found in category_traits(categories, grouping, False), number_traits(numbers, grouping, 0):
        assert np.mean([bool(traits) for traits in found]) < 0.08


def test_the_tests_agree_with_scipy_and_a_negligible_difference_is_left_out():
    rng = np.random.default_rng(1)
    labels = np.repeat([0, 1], [40, 60])
    grouping = Grouping.of(labels)
    for _ in range(40):
        x = rng.normal(size=100) + 0.4 * labels
        p = mannwhitneyu(x[:40], x[40:], use_continuity=False).pvalue
        assert bool(number_traits(Numbers(x[:, None], str, markers=True), grouping, 0)[1]) == (
            p < 0.05
        )
        counts = pd.crosstab(labels, x > 0)
        p = chi2_contingency(counts, correction=False, lambda_="log-likelihood").pvalue
        found = category_traits([Category("x", "ny", (x > 0).astype(int))], grouping, False)
        assert bool(found[0]) == (p < 0.05 / 2)
    labels = np.arange(40_000) % 2
    x = rng.normal(size=(40_000, 1)) + 0.1 * labels[:, None]
    assert number_traits(Numbers(x, str), Grouping.of(labels), 0) == [[], []]


def test_shares_in_a_sample_weigh_the_other_groups_by_their_size():
    labels = np.repeat([0, 1, 2], [20_000, 300, 300])
    rows, grouping = Grouping.of(labels).sample(1000, 0)
    flag = Category("flag", "ny", (labels[rows] > 0).astype(int))
    [trait] = category_traits([flag], grouping, False)[1]
    assert (trait.value, trait.inside, trait.outside) == pytest.approx(("y", 1, 300 / 20_300))


def test_a_column_that_is_mostly_zero_is_told_by_the_share_above_it():
    labels = np.repeat([0, 1], 200)
    X = np.zeros((400, 300))
    X[:80, 7] = 3
    for matrix in X, sp.csr_array(X):
        [trait] = number_traits(Numbers(matrix, str), Grouping.of(labels), 0)[0]
        assert trait == Trait("above", "7", 0, pytest.approx(0.7), 0.4, 0)


def test_a_group_between_two_others_is_named_for_it():
    groups = np.repeat([0, 1, 2], 100)
    size = np.exp(groups * 3 + np.random.default_rng(0).random(300))
    table = bt.explain(pd.DataFrame({"size": size}), groups, summary=True)
    assert table["name"].tolist() == ["low size", "medium size", "high size"]
    low, high = table["value"][1]
    assert table["here"][1] == np.mean((low <= size[100:200]) & (size[100:200] <= high))
    assert (table["here"][1], table["elsewhere"][1]) == pytest.approx((0.9, 0), abs=0.011)


def test_a_share_in_a_mostly_blank_column_is_of_all_rows():
    codes = np.full(400, -1)
    codes[:30], codes[200:220] = 0, 1
    remarks = Category("remark", ["torn", "late"], codes)
    found = category_traits([remarks], Grouping.of(np.repeat([0, 1], 200)), True)
    assert [(one.value, one.inside) for [one] in found] == [("torn", 0.15), ("late", 0.1)]


def test_deeper_counts_do_not_make_every_gene_a_marker():
    labels = np.repeat([0, 1], 200)
    rates = np.where(labels[:, None], 2.0, 8.0) * np.ones(100)
    rates[:200, 5] *= 3
    counts = np.random.default_rng(0).poisson(rates)
    for matrix in counts, sp.csr_array(counts):
        genes = Numbers(matrix, str, markers=True, counts=True)
        trait, *others = number_traits(genes, Grouping.of(labels), 0)[0]
        assert all(other.auc < 0.65 for other in others)  # Raw counts give 0.97 for every gene.
        assert (trait.column, trait.inside) == ("5", np.median(counts[:200, 5]))


@pytest.mark.parametrize(
    ("common", "topics", "space"),
    [
        ("der die und ist nicht", ["Fußball Tor Spieler", "Börse Aktie Gewinn"], " "),
        ("и не на что это", ["футбол матч игрок", "биржа акции прибыль"], " "),
        ("और है के में यह", ["क्रिकेट खिलाड़ी मैच", "बाजार कीमत मुनाफा"], " "),
        ("我们 今天 这个 已经 可以", ["足球 比赛 教练", "股票 市场 利润"], ""),
    ],
)
def test_texts_are_named_by_their_words_in_any_language(common, topics, space):
    rng = np.random.default_rng(0)
    groups = np.arange(300) % 2
    texts = [
        space.join(
            rng.permutation([*rng.choice(common.split(), 8), *rng.choice(topics[g].split(), 2)])
        )
        for g in groups
    ]
    embedding = rng.normal(size=(300, 64)) + groups[:, None]
    table = bt.explain(embedding, groups, carried={"text": texts}, summary=True)
    assert set(table["kind"]) == {"word", "example"}
    for group, name in names(table).items():
        assert set(name.split(", ")) == set(topics[group].split())
    for line in table[table["kind"] == "example"].itertuples():
        assert groups[texts.index(line.value)] == line.group


def test_words_ignore_case_markup_and_numbers():
    words, has = word_table(
        ['<a href="x">NASA</a> &amp; 2004 https://a.example/b', "", "nasa NASA"]
    )
    assert words == ["NASA"]
    assert has.toarray().tolist() == [[1], [0], [1]]
    assert word_table(["", "1"])[0] == []


def test_names_are_distinct_and_true_of_most_rows():
    def high(*columns):
        return [Trait("number", column, None, 0.9, 2, 1) for column in columns]

    minority = [Trait("category", "plan", "gold\nplus", 0.6, 0.3, 0.1)]
    traits = [high(*"abcd"), high(*"bace"), high("x"), high("x"), minority, []]
    assert group_names(traits) == [
        "high a, high b, high d",
        "high b, high a, high e",
        "high x (1)",
        "high x (2)",
        "plan: often gold plus",
        "",
    ]


def test_a_group_that_nothing_sets_apart_still_has_a_row():
    table = bt.explain(np.ones((20, 2)), np.arange(20) % 2, summary=True)
    assert names(table) == {0: "group 0", 1: "group 1"}
    assert table["kind"].isna().all()


def test_groups_that_are_all_high_in_one_column_are_told_apart_by_their_figures():
    traits = [[Trait("number", "heat", None, 0.9, usual, 10.0)] for usual in (500.0, 1200.0)]
    assert group_names(traits) == ["heat ≈ 500", "heat ≈ 1,200"]


def test_a_range_that_holds_the_rest_as_well_is_no_trait():
    rest = np.linspace(0, 1, 3000)
    # Half of the group is in the middle, and its tails are those of the rest.
    values = np.concatenate([rest[::2], np.linspace(0.45, 0.55, 1500), rest])
    grouping = Grouping.of(np.repeat([0, 1], 3000))
    assert number_traits(Numbers(values[:, None], str), grouping, 0) == [[], []]
