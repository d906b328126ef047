"""A text table as people really save it reads like the clean one."""

import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beltrami.formats import csv_cells, limits
from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table
from tests.sample_tables import NAMES, ROWS, VALUES, as_csv, features


def comma(rows):
    return [[cell.replace(".", ",") for cell in row] for row in rows]


CLEAN = as_csv([NAMES, *ROWS])
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": as_csv([NAMES, *comma(ROWS)], ";"),
    "commas and quoted decimal commas": as_csv([NAMES, *comma(ROWS)]),
    "tabs": as_csv([NAMES, *ROWS], "\t"),
    "bars": as_csv([NAMES, *ROWS], "|"),
    "aligned with spaces": "".join(" ".join(f"{c:>9}" for c in r) + "\n" for r in [NAMES, *ROWS]),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "title": "Field survey, spring\n\n" + CLEAN,
    "padded title": "Field survey,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nRows,40\n\n" + CLEAN,
    "comments": "# made by a logger\n# version 2\n" + CLEAN,
    "Excel's separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "units row": as_csv([NAMES, ["", "mm", "(g)", "°C"], *ROWS]),
    "two rows of units": as_csv([NAMES, ["Unit", "mm", "mm", "°C"], ["", *["Avg"] * 3], *ROWS]),
    "a survey's questions": as_csv(
        [NAMES, [f"What is its {n}?" for n in NAMES], [f'{{"Id":"{n}"}}' for n in NAMES], *ROWS]
    ),
    "group names above": as_csv([["", "body", "body", "site"], NAMES, *ROWS]),
    "empty rows": as_csv([NAMES, *ROWS[:9], [], [""] * 4, ["  "], *ROWS[9:], [], []]),
    "padded cells": as_csv([[f" {cell} " for cell in row] for row in [NAMES, *ROWS]]),
    "all quoted": as_csv([NAMES, *ROWS], quoting=csv.QUOTE_ALL),
    "space before quotes": "\n".join(", ".join(f'"{c}"' for c in r) for r in [NAMES, *ROWS]),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "footnote": CLEAN + "\nSource: the survey\n",
    "pandas index": as_csv([["", *NAMES], *([7 * i % 41, *r] for i, r in enumerate(ROWS))]),
    "R row names": as_csv([NAMES, *([f"r{i}", *row] for i, row in enumerate(ROWS))]),
    "numpy.savetxt": "# " + as_csv([NAMES, *ROWS], " "),
    "two files joined": as_csv([NAMES, *ROWS[:9]]) + "\ufeff" + as_csv([NAMES, *ROWS[9:]]),
    "comments between rows": as_csv([NAMES, *ROWS[:9], ["# run 2"], *ROWS[9:], ["# a"] * 6]),
    "psql": as_csv([NAMES, ["----+---+---+---"], *ROWS, ["(40 rows)"]], "|"),
    "Fortran's exponents": as_csv(
        [NAMES, *([row[0], *(f"{float(c):E}".replace("E", "D") for c in row[1:])] for row in ROWS)]
    ),
    "minus signs": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_gives_the_clean_features(tmp_path, text):
    prepared = features(tmp_path, text)
    assert prepared.feature_names == NAMES[1:]
    assert prepared.table.n_rows == len(ROWS)
    np.testing.assert_array_equal(prepared.original(), VALUES)


@pytest.mark.parametrize("sep", [";", "\t", "|"])
@pytest.mark.parametrize(
    ("top", "form"),
    [("id{}v\n", "{}"), ("", "[{}]"), ("Vectors\nid{}v\n", "({})"), ("v\n", "[{}]")],
)
def test_the_commas_of_lists_are_no_separators(tmp_path, sep, top, form):
    vectors = np.random.default_rng(0).normal(size=(30, 16)).round(3)
    cells = [form.format(",".join(map(str, row))) for row in vectors]
    lines = cells if top == "v\n" else [f"r{i}{sep}{cell}" for i, cell in enumerate(cells)]
    np.testing.assert_array_equal(features(tmp_path, top.format(sep) + "\n".join(lines)).X, vectors)


@pytest.mark.parametrize("sep", [";", "\t"])
def test_commas_in_names_and_in_a_footnote_are_no_separators(tmp_path, sep):
    rows = [["Last, First", *NAMES[1:]], *(["Doe, J", *row[1:]] for row in ROWS)]
    text = "".join(sep.join(map(str, row)) + "\n" for row in rows) + "Source: Doe, 2020\n"
    np.testing.assert_array_equal(features(tmp_path, text).original(), VALUES)


@pytest.mark.parametrize("label", ["#{}", "# {}", "#ff00{:02}", "---", "3D-{:02}"])
def test_labels_that_look_like_comments_or_exponents_stay_labels(tmp_path, label):
    rows = [[label.format(i), *row[1:], *["x"] * (i % 3 > 0)] for i, row in enumerate(ROWS)]
    prepared = features(tmp_path, as_csv([[*NAMES, "note"], *rows]))
    np.testing.assert_array_equal(prepared.original(), VALUES)


def test_a_footnote_below_a_table_of_words_is_no_row(tmp_path):
    words = np.random.default_rng(0).choice(["oak", "elm", "ash"], (30, 4))
    assert features(tmp_path, as_csv([[*"abcd"], *words]) + "Source: a survey\n").table.n_rows == 30


def test_a_list_of_json_objects_is_refused_at_its_faulty_line(tmp_path):
    with pytest.raises(ValueError, match="line 3 is not JSON"):
        features(tmp_path, '[\n{"a": 1},\n{"a": 2,}\n]')


def test_without_a_header_the_first_row_is_data(tmp_path):
    prepared = features(tmp_path, as_csv(ROWS))
    assert prepared.feature_names == ["column_2", "column_3", "column_4"]
    np.testing.assert_array_equal(prepared.original(), VALUES)


def test_a_first_row_with_gaps_is_not_taken_for_a_title(tmp_path):
    assert features(tmp_path, as_csv([[41.5, "", ""], *VALUES])).original()[0, 0] == 41.5


@pytest.mark.parametrize("cells", [["ND", "<0.5", "n.d."], ["error"] * 3, ["heavy", "", ""]])
def test_a_first_row_of_failed_readings_is_not_skipped_as_units(tmp_path, cells):
    text = as_csv([NAMES, ["s1", *cells], *ROWS])
    with pytest.raises(ValueError, match=f"'length', line 2: '{cells[0]}' is not a number"):
        features(tmp_path, text)
    assert features(tmp_path, text, missing=cells).table.n_rows == 41


def test_an_unquoted_thousands_comma_does_not_shift_the_columns(tmp_path):
    text = "a,b\n" + "".join(f"{i}.5,{mass:,}\n" for i, mass in enumerate(VALUES[:, 1]))
    with pytest.raises(ValueError, match="line 2: 3 cells where the table has 2"):
        features(tmp_path, text)


def test_rows_of_rising_numbers_are_data(tmp_path):
    table = features(tmp_path, as_csv(np.arange(10.5, 70).reshape(20, 3))).table
    assert table.n_rows == 20


@pytest.mark.parametrize(
    ("names", "scale"),
    [
        (["0", "1", "2"], 1),
        (["2019", "2020", "2021"], 1),
        (["2019", "2020", "2021"], 4000),
        (["400", "410", "420"], 1),
        (["5%", "50%", "95%"], 1),
        (["90417", "20533", "77102"], 1),
    ],
)
def test_numbers_can_be_column_names(tmp_path, names, scale):
    values = scale * np.random.default_rng(0).random((30, 3))
    values = values.astype(int) if scale > 1 else values
    rows = [["place", *names], *(["here", *row] for row in values)]
    prepared = features(tmp_path, as_csv(rows))
    assert prepared.feature_names == names
    np.testing.assert_array_equal(prepared.original(), values)


def test_a_first_row_that_may_be_names_or_data_is_asked_about(tmp_path):
    answers = np.random.default_rng(0).integers(1, 6, (30, 5))
    text = as_csv([[1, 2, 3, 4, 5], *answers])
    with pytest.raises(ValueError, match="header=1"):
        features(tmp_path, text)
    np.testing.assert_array_equal(features(tmp_path, text, header=1).original(), answers)
    assert features(tmp_path, text, header=0).table.n_rows == 31


@pytest.mark.parametrize("name", ["T.CSV", "t.csv.gz", "T.TSV.GZ", "t.txt", "t"])
def test_the_name_may_end_in_several_ways(tmp_path, name):
    data = CLEAN.encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if "gz" in name.lower() else data)
    np.testing.assert_array_equal(prepare(read_table(tmp_path / name)).original(), VALUES)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_named_not_guessed(tmp_path, encoding):
    path = tmp_path / "t.csv"
    path.write_bytes(CLEAN.replace("oak", "chêne").encode(encoding))
    with pytest.raises(ValueError, match=r"not UTF-8.*encoding="):
        read_table(path)
    assert "chêne" in read_table(path, encoding=encoding).text("kind")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_byte_order_mark_is_dropped_under_a_named_encoding(tmp_path, encoding):
    (tmp_path / "t.csv").write_bytes(("\ufeff" + CLEAN).encode(encoding))
    assert list(read_table(tmp_path / "t.csv", encoding=encoding).columns) == NAMES


def test_a_heading_may_span_lines(tmp_path):
    prepared = features(tmp_path, as_csv([["kind", "length\n(mm)", "mass", "heat"], *ROWS]))
    assert prepared.feature_names == ["length\n(mm)", "mass", "heat"]
    assert list(prepared.table.lines) == list(range(3, 43))


def test_a_padded_header_is_recognised_where_it_repeats(tmp_path):
    text = as_csv([NAMES, *ROWS[:9], NAMES, *ROWS[9:]]).replace(",", ", ")
    np.testing.assert_array_equal(features(tmp_path, text).original(), VALUES)


def test_a_line_break_in_a_cell_does_not_shift_the_line_numbers(tmp_path):
    rows = [NAMES, ["two\nlines", *ROWS[0][1:]], *ROWS[1:5], ["oak", "heavy", "1", "2"], *ROWS[5:]]
    with pytest.raises(ValueError, match="'length', line 8: 'heavy' is not a number"):
        features(tmp_path, as_csv(rows))


@pytest.mark.parametrize("row", [["oak", "1.5", "2"], ["red", "oak", "1.5", "2", "3"]])
def test_a_row_whose_numbers_may_have_slipped_is_refused(tmp_path, row):
    with pytest.raises(ValueError, match=f"line 12: {len(row)} cells where the table has 4"):
        features(tmp_path, as_csv([NAMES, *ROWS[:10], row, *ROWS[10:]]))


def test_rows_may_leave_off_a_last_remark(tmp_path):
    prepared = features(tmp_path, as_csv([[*NAMES, "remark"], [*ROWS[0], "odd"], *ROWS[1:]]))
    np.testing.assert_array_equal(prepared.original(), VALUES)
    assert list(prepared.table.text("remark")[:2]) == ["odd", ""]


def test_a_ragged_file_keeps_its_cells_and_lines_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_cells, "_BLOCK_BYTES", 128)
    rows = [[*row, "two\nlines"] if i % 10 == 0 else row for i, row in enumerate(ROWS)]
    prepared = features(tmp_path, as_csv([[*NAMES, "remark"], *rows, ["The end"]]))
    np.testing.assert_array_equal(prepared.original(), VALUES)
    assert list(prepared.table.lines) == [2 + i + (i + 9) // 10 for i in range(40)]


def test_a_quote_that_never_closes_does_not_swallow_rows(tmp_path):
    with pytest.raises(ValueError, match=r"line 2.*quotation mark"):
        features(tmp_path, CLEAN.replace("\n", '\n"', 1))


@pytest.mark.parametrize("sep", ",\t ")
@pytest.mark.parametrize("column", range(4))
@pytest.mark.parametrize("lines", [(11, 41), (11, 12), (11,), (311, 341)])
def test_lone_quotation_marks_hide_no_rows(tmp_path, sep, column, lines):
    rows = [list(row) for row in [NAMES, *ROWS * 10]]
    for line in lines:
        rows[line - 1][column] = '"'
    text = "".join(sep.join(row) + "\n" for row in rows)
    with pytest.raises(ValueError, match=f"line {lines[0]}: a quotation mark"):
        features(tmp_path, text)
    (tmp_path / "t.csv").write_text(text.replace('"', '""""'))
    assert read_table(tmp_path / "t.csv").n_rows == 400


def test_a_quote_that_stays_open_for_many_blocks_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_cells, "_BLOCK_BYTES", 256)
    text = as_csv([NAMES, *ROWS * 10]) + '"' + as_csv(ROWS * 10)
    with pytest.raises(ValueError, match="line 402: a quotation mark"):
        features(tmp_path, text)


def test_lone_quotation_marks_in_a_list_of_words_hide_no_rows(tmp_path):
    with pytest.raises(ValueError, match="line 3: a quotation mark"):
        features(tmp_path, 'word\nthe\n"\nof\nand\n"\nto\n')


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_mark_that_an_inch_closes_hides_no_rows(tmp_path, ending):
    rows = [",".join(row) for row in [NAMES, *ROWS]]
    rows[10], rows[20] = '"' + rows[10], rows[20].replace(",", ' 5",', 1)
    with pytest.raises(ValueError, match=r"line 11: a quotation mark .* line 21"):
        features(tmp_path, ending.join(rows))


def test_lines_that_are_read_as_one_cell_get_a_note(tmp_path):
    rows = [["1, High St,,\nSoho,,,\nLondon", *ROWS[0][1:]], *ROWS[1:]]
    notes = features(tmp_path, as_csv([NAMES, *rows])).notes
    assert "Read 1 quoted cell of several lines (lines 2 to 4)." in notes


def test_repeated_and_blank_headings_lose_no_column(tmp_path):
    prepared = features(tmp_path, as_csv([["kind", "x", "x", ""], *ROWS]))
    assert prepared.feature_names == ["x", "x_2", "column_4"]
    np.testing.assert_array_equal(prepared.original(), VALUES)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "is empty"), ("\n\n", "is empty"), ("a,b\n", "no rows"), ("a,b\nx,y\n", "no column of")],
)
def test_a_file_without_data_says_so(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        features(tmp_path, text)


def test_the_unpacked_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 10**5)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 10**5))
    with pytest.raises(ValueError, match="once unpacked"):
        read_table(tmp_path / "t.csv.gz")


def test_the_width_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 3)
    with pytest.raises(ValueError, match="has 4 columns"):
        features(tmp_path, CLEAN)


def test_a_truncated_gzip_file_is_called_damaged(tmp_path):
    (tmp_path / "t.gz").write_bytes(gzip.compress(CLEAN.encode())[:-20])
    with pytest.raises(ValueError, match="damaged"):
        read_table(tmp_path / "t.gz")


QUICK = settings(max_examples=120, derandomize=True, deadline=None, database=None)
CELLS = st.text(st.sampled_from('ab1 ,;\t"\n|.=é'), max_size=6).filter(lambda s: s[:1] != " ")


@QUICK
@given(
    st.lists(CELLS, min_size=5, max_size=5),
    st.lists(st.floats(-1e9, 1e9), min_size=10, max_size=10),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
@pytest.mark.no_pandas
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, cells, values, sep, end):
    rows = [[cell, values[i], values[5 + i]] for i, cell in enumerate(cells)]
    text = io.StringIO()
    csv.writer(text, delimiter=sep, lineterminator=end).writerows([["note", "u", "v"], *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    table = read_table(path)
    assert list(table.text("note")) == cells
    assert [*table.numbers["u"].values, *table.numbers["v"].values] == values


@QUICK
@given(
    st.lists(st.lists(CELLS, min_size=1, max_size=4), min_size=1, max_size=12),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 4),
)
@pytest.mark.no_pandas
def test_ragged_rows_have_the_cells_and_lines_that_the_csv_module_finds(rows, end, width):
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if end == "\r" else csv.QUOTE_MINIMAL
    csv.writer(text, lineterminator=end, quoting=quoting).writerows([["x", *row] for row in rows])
    reader = csv.reader(io.StringIO(text.getvalue(), newline=""))
    last_lines = [reader.line_num for _ in reader]
    cells, _ = csv_cells.Text("t.csv", text.getvalue().encode(), ",")._split(width)
    found = zip(*(column.to_pylist() for column in cells.columns), strict=True)
    assert [list(row[1:n]) for row, n in zip(found, cells.widths, strict=True)] == rows
    assert list(cells.lines) == [1 + line for line in [0, *last_lines[:-1]]]


PIECES = [*'0159,,,;;\t\n\n\n\r"" .-()%$e\0', "1.5", "1,234", "NA", "inf", "1e999", "Total", "é"]


@settings(QUICK, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=50), st.booleans())
@pytest.mark.no_pandas
def test_any_text_gives_finite_features_or_one_of_our_messages(tmp_path_factory, pieces, headed):
    try:
        prepared = features(tmp_path_factory.getbasetemp(), "a,b\n1,2\n" * headed + "".join(pieces))
    except ValueError as error:
        message = str(error)
    else:
        assert np.isfinite(prepared.X).all()
        return
    assert any(word in message for word in ("t.csv", "Column ", "header=")), message


@pytest.mark.parametrize("bad", [b"\xe9", b"\xc0\xaf", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"])
def test_bytes_that_are_not_utf8_are_found_in_the_last_line(tmp_path, bad):
    # A lone Latin-1 letter, an overlong form, a surrogate, and a code past U+10FFFF.
    (tmp_path / "t.csv").write_bytes(b"x,kind\n" + b"1.5,oak\n" * 500 + b"2.5," + bad)
    with pytest.raises(ValueError, match=rf"not UTF-8 text \(byte {bad[0]:#x} on line 502\)"):
        read_table(tmp_path / "t.csv")
