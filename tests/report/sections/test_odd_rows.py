import numpy as np
import pandas as pd

import beltrami as bt
from beltrami.report import page
from beltrami.report.section import Subject
from beltrami.report.sections import odd_rows
from beltrami.report.user_columns import Columns
from tests.data import shared_file


def measured(prepared):
    columns = Columns(prepared, None, "euclidean")
    return odd_rows.measure(Subject(columns, bt.find_neighbors(prepared.X), 0, None))


def people(n=400):
    rng = np.random.default_rng(0)
    height = rng.normal(170, 9, n)
    weight = height - 100 + rng.normal(0, 3, n)
    return pd.DataFrame({"height": height, "weight": weight, "age": rng.uniform(20, 70, n)})


def test_rows_that_share_a_wild_value_are_compared_with_the_others():
    table = people()
    table.loc[:19, "age"] = 777
    result = bt.explore(table, methods="pca")
    assert sorted(result.survey.outliers.odd[:20]) == list(range(20))
    assert "“age” is 777, where most rows have about 4" in page.render(result.report)


def test_a_category_that_is_to_blame_is_named():
    table = people()
    table["build"] = np.where(table["height"] > 170, "tall", "short")
    table.loc[table["height"].idxmin(), "build"] = "tall"
    result = bt.explore(table, methods="pca", categories="use")
    reasons = [row.reason for row in result.report.sections["outliers"].values["rows"]]
    assert any(reason.startswith("“build” is “tall”, unlike") for reason in reasons), reasons


def test_a_filled_gap_is_never_to_blame_and_makes_no_row_odd():
    table = people()
    table.loc[:39, "weight"] = np.nan
    prepared = bt.read_features(table)
    prepared.X[:2, 1] = [40, -40]  # However wrong the estimates are.
    found = measured(prepared)
    assert not len(found.odd)
    assert (found.column[:40] != 1).all()


def test_the_closest_rows_are_listed_where_none_is_odd():
    result = bt.explore(people(), methods="pca")
    assert len(result.report.sections["outliers"].values["rows"]) == 5
    assert "Odd rows" not in [finding.topic for finding in result.report.findings]


def test_few_blood_cells_are_odd():
    assert len(measured(bt.read_features(shared_file("pbmc_counts.h5ad"))).odd) < 0.03 * 2000
