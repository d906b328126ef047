"""What cluster, label and explore save gives the fitted rows their results, and new rows theirs."""

import numpy as np
import pandas as pd
import pytest

import beltrami as bt

KINDS = np.array(["ash", "elm", "oak"])


def trees(seed):
    """Three kinds that differ in small units, beside a column of noise in large ones."""
    rng, kind = np.random.default_rng(seed), np.arange(120) % 3
    sizes = np.array([[0, 0], [1, 0], [0, 1]])[kind] / 100 + rng.normal(0.05, 3e-4, (120, 2))
    frame = pd.DataFrame(sizes, columns=["leaf", "bud"])
    return frame.assign(mass=rng.uniform(3000, 5000, 120), kind=KINDS[kind])


@pytest.fixture
def placed(run):
    """Run a command on old.csv, and give its table and what its model makes of old and new rows."""

    def placed(command, old):
        old.to_csv("old.csv", index=False)
        trees(1).to_csv("new.csv", index=False)
        assert "Wrote the model" in run(f"{command} old.csv --save-model m.bt").err
        for name in "old", "new":
            run(f"transform m.bt {name}.csv -o {name}-placed.csv")
        return pd.read_csv("old-placed.csv"), pd.read_csv("new-placed.csv")

    return placed


def test_clusters(placed):
    old, new = placed("cluster --clusters 3 -o out.csv", trees(0))
    fitted = pd.read_csv("out.csv")["cluster"]
    assert fitted.nunique() == 3
    assert list(old["cluster"]) == list(new["cluster"]) == list(fitted)
    assert list(bt.load("m.bt").predict(trees(1))) == list(fitted)


def test_clusters_of_places(run):
    frame = pd.DataFrame({"lat": [-17, -16, -18, 51, 52, 50], "lon": [179, -179, 178, 0, 1, -1]})
    frame.to_csv("t.csv", index=False)
    run("cluster t.csv --lat lat --lon lon --clusters 2 --save-model m.bt -o out.csv")
    assert list(bt.load("m.bt").predict(frame + 0.1)) == list(pd.read_csv("out.csv")["cluster"])


@pytest.mark.parametrize("method", ["", "--method spreading"])
def test_labels_come_back_as_words_and_a_given_one_is_kept(placed, method):
    frame = trees(0)
    frame.loc[60:, "kind"], frame.loc[0, "kind"] = None, "oak"
    old, new = placed(f"label --target kind {method} -o out.csv", frame)
    assert list(old["predicted"]) == list(pd.read_csv("out.csv")["predicted"])
    assert np.mean(new["predicted"] == new["kind"]) > 0.9


def test_numbers_as_labels(placed):
    frame = trees(0).assign(age=lambda rows: (rows["mass"] / 100).where(rows.index < 60))
    old, _ = placed("label --target age -o out.csv", frame)
    np.testing.assert_allclose(old["predicted"], pd.read_csv("out.csv")["predicted"])


def test_an_exploration_gives_its_best_map_and_its_clusters(placed):
    old, new = placed("explore --methods pca", trees(0))
    result = bt.explore("old.csv", methods="pca")
    np.testing.assert_allclose(old[["dim_1", "dim_2"]], result.maps["pca"])
    assert list(old["cluster"]) == list(result.survey.clustering.labels)
    assert list(new.columns[-4:]) == ["dim_1", "dim_2", "cluster", "novelty"]


def test_a_linear_model_says_that_it_holds_no_rows(run):
    trees(0).to_csv("t.csv", index=False)
    assert "holds none of your rows" in run("embed t.csv --method pca --save-model m.bt").err


def test_a_model_that_cannot_be_written_is_refused_first(run):
    trees(0).to_csv("t.csv", index=False)
    run("explore t.csv --save-model t.csv", fails="also an input")
    run("label t.csv --suggest 3 --save-model m.bt", fails="fits no model")


def test_verbatim_leaves_formulas_as_they_came(run):
    trees(0).assign(note="=1+1").to_csv("t.csv", index=False)
    assert ",'=1+1," in run("embed t.csv --method pca --save-model m.bt -o -").out
    for command in "embed --method pca", "transform m.bt":
        assert ",=1+1," in run(f"{command} t.csv --verbatim -o -").out


def test_update_saves_the_grown_map_under_a_new_name(placed, run):
    placed("embed --method faithful -o out.csv", trees(0))
    run("transform m.bt new.csv --update grown.bt -o added.csv")
    small, grown = (bt.load(name).estimator.embedding_ for name in ("m.bt", "grown.bt"))
    added = pd.read_csv("added.csv")
    np.testing.assert_array_equal(grown[:120], small)
    np.testing.assert_allclose(grown[120:], added[["dim_1", "dim_2"]], rtol=1e-6)
    np.testing.assert_allclose(added["novelty"], pd.read_csv("new-placed.csv")["novelty"])
    run("transform m.bt new.csv --update m.bt", fails="is also an input")
    run("embed old.csv --method pca --save-model pca.bt -o pca.csv")
    run("transform pca.bt new.csv --update x.bt", fails="--update grows")
