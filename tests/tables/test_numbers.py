"""Numbers as people write them."""

import numpy as np
import pytest

from tests.sample_tables import as_csv, features, with_column

AMOUNTS = np.random.default_rng(1).normal(0, 4000, 40).round(2)
AMOUNTS[:2] = -1234567.5, 0
SWAP = str.maketrans(".,", ",.")
STYLES = {
    "groups": lambda v: f"{v:,.2f}",
    "European groups": lambda v: f"{v:,.2f}".translate(SWAP),
    "French groups": lambda v: f"{v:,.2f}".replace(",", "\u202f").replace(".", ","),
    "Swiss groups": lambda v: f"{v:,.2f}".replace(",", "’"),
    "Indian groups": lambda v: f"{v:,.2f}".replace("1,234,567", "12,34,567"),
    "exponent": lambda v: f"{v:+.10E}",
    "dollars": lambda v: f"{'-' * int(v < 0)}${abs(v):,.2f}",
    "dollars now and then": lambda v: f"${v}" if v > 3000 else f"{v}",
    "euros": lambda v: f"{v:.2f} €".replace(".", ","),
    "percent": lambda v: f"{v}%" if v else "0",
    "brackets": lambda v: f"(${-v:,.2f})" if v < 0 else f"${v:,.2f}",
    "trailing minus": lambda v: f"{abs(v)}{'-' * int(v < 0)}",
    "kilograms": lambda v: f"{v} kg",
    "degrees": lambda v: f"{v}°C",
    "density": lambda v: f"{v} µg/m³",
}


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_each_way_to_write_a_number_gives_its_value(tmp_path, style):
    prepared = features(tmp_path, with_column("amount", map(style, AMOUNTS)))
    assert prepared.feature_names[-1] == "amount"
    np.testing.assert_array_equal(prepared.original()[:, -1], AMOUNTS)


@pytest.mark.parametrize(
    ("usual", "stray"),
    [
        ("{}", "heavy"),
        ("{}", "45%"),
        ("{}", "<0.5"),
        ("{}", "#DIV/0!"),
        ("{}", "1,5"),
        ("{}", "(12.5)"),
        ("{}%", "0.45"),
        ("{} kg", "300 g"),
        ("${}", "€12.5"),
    ],
)
def test_a_stray_word_or_unit_is_named(tmp_path, usual, stray):
    cells = [usual.format(value) for value in AMOUNTS]
    cells[15] = stray
    with pytest.raises(ValueError, match="ignore='amount'") as error:
        features(tmp_path, with_column("amount", cells))
    assert f"'amount', line 17: {stray!r} is not a number" in str(error.value)


@pytest.mark.parametrize("word", ["", "NA", "n/a", "NaN", "null", "?", "-", "#N/A", "-999"])
def test_a_missing_cell_is_a_gap(tmp_path, word):
    values = np.abs(AMOUNTS)
    prepared = features(tmp_path, with_column("amount", [word, *values[1:]]))
    np.testing.assert_array_equal(prepared.original(estimates=False)[:, -1], [np.nan, *values[1:]])
    assert any("Estimated 1 missing cell" in note for note in prepared.notes)


def test_minus_999_is_a_value_among_others_like_it_or_when_asked(tmp_path):
    near = [-999, *np.linspace(-900, 900, 39)]
    assert features(tmp_path, with_column("amount", near)).original()[0, -1] == -999
    far = with_column("amount", [-999, *np.abs(AMOUNTS[1:])])
    assert features(tmp_path, far, missing=[""]).original()[0, -1] == -999


def test_further_words_can_mean_missing(tmp_path):
    text = with_column("amount", ["n.d.", "9999", *AMOUNTS[2:]])
    gaps = features(tmp_path, text, missing=["N.D.", "9999"]).gaps
    assert np.argwhere(gaps).tolist() == [[0, 3], [1, 3]]


def test_a_mark_that_nothing_settles_is_asked_about(tmp_path):
    text = "a;b\n1.234;7\n2.500;3\n9.125;4\n"
    with pytest.raises(ValueError, match=r"line 2: '1\.234' could have.*decimal=','"):
        features(tmp_path, text)
    assert features(tmp_path, text, decimal=".").original()[0, 0] == 1.234
    assert features(tmp_path, text, decimal=",").original()[0, 0] == 1234


@pytest.mark.parametrize("mark", ",.")
def test_beside_bare_hundreds_a_mark_groups_thousands(tmp_path, mark):
    counts = np.random.default_rng(0).integers(100, 4000, (40, 2))
    cells = [[f"{count:,}".replace(",", mark) for count in row] for row in counts]
    prepared = features(tmp_path, as_csv([["births", "deaths"], *cells]))
    np.testing.assert_array_equal(prepared.original(), counts)


def test_infinity_is_named(tmp_path):
    with pytest.raises(ValueError, match="line 2: 'inf' is infinite"):
        features(tmp_path, with_column("amount", ["inf", *AMOUNTS[1:]]))
