"""JSON Lines, word vectors, ARFF, Matrix Market and Cell Ranger; and files that are not read."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from beltrami.tables.read import read_table
from tests.data import shared_file

COUNTS = np.random.default_rng(0).poisson(0.8, (7, 5))
BARCODES, GENES = [f"AC{i}-1" for i in range(7)], ["CD4", "CD8", "CD4", "LYZ", "CD3"]


def read(folder, name, text, **options):
    data = text.encode() if isinstance(text, str) else text
    (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return read_table(folder / name, **options)


def cells(table):
    return {name: column.to_pylist() for name, column in table.columns.items()}


def market(matrix):
    written = io.BytesIO()
    scipy.io.mmwrite(written, matrix)
    return written.getvalue()


@pytest.mark.parametrize("name", ["t.jsonl", "t.ndjson.gz", "t.json", "t.txt", "t.log"])
@pytest.mark.parametrize("odd", [7, "seven", 2**70 + 1])
def test_json_lines_keep_their_values(tmp_path, name, odd):
    rows = [{"a": 1, "day": "2024-01-31", "in": {"b": 0.5}}, {"a": odd, "v": [1.5, 2.0]}]
    assert cells(read(tmp_path, name, "\r\n\r\n".join(map(json.dumps, rows)))) == {
        "a": [1, 7] if odd == 7 else ["1", str(odd)],
        "day": ["2024-01-31", None],
        "in.b": [0.5, None],
        "v": [None, [1.5, 2.0]],
    }


def test_json_keeps_flags_among_numbers_and_half_an_emoji(tmp_path):
    table = read(tmp_path, "t.jsonl", '{"a": 1.5, "b": "x\\ud83d"}\n{"a": true, "b": ""}')
    assert cells(table) == {"a": ["1.5", "true"], "b": ["x\\ud83d", ""]}


@pytest.mark.parametrize("line", ['{"a": ', "[1, 2]", "null", "3"])
def test_a_bad_line_of_json_is_named(tmp_path, line):
    with pytest.raises(ValueError, match=r"t\.jsonl, line 3 is not"):
        read(tmp_path, "t.jsonl", f'{{"a": 1}}\n\n{line}\n{{"a": 2}}\n')


@pytest.mark.parametrize("orient", ["columns", "split", "values"])
@pytest.mark.parametrize("indent", [0, 2])
def test_one_json_document_is_not_taken_for_a_row(tmp_path, orient, indent):
    with pytest.raises(ValueError, match="one JSON document"):
        read(tmp_path, "t.json", pd.DataFrame(COUNTS).to_json(orient=orient, indent=indent))


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", ["records", "table"])
def test_a_list_of_objects_is_a_table(tmp_path, orient, indent):
    frame = pd.DataFrame(COUNTS, columns=[*"abcde"])
    table = read(tmp_path, "t.json", frame.to_json(orient=orient, indent=indent, index=False))
    assert cells(table) == frame.to_dict("list")


@pytest.mark.parametrize("name", ["w.txt", "w.vec", "w.txt.gz", "w.emb"])
def test_any_text_is_a_word(tmp_path, name):
    words = ['"', ",", "#", "1.5", "NA", "a\N{NO-BREAK SPACE}b", '"']
    lines = [f"{word} {' '.join(map(str, row))} " for word, row in zip(words, COUNTS, strict=True)]
    table = read(tmp_path, name, "\r\n".join(["7 5", *lines]))
    assert cells(table) == {"word": words}
    assert_array_equal(table.matrix, COUNTS)


def test_word_vectors_that_are_cut_short_say_so(tmp_path):
    assert "announces 9" in read(tmp_path, "w.txt", "9 2\na 1 2\nb 3 4\n").notes[-1]
    with pytest.raises(ValueError, match="holds no vectors"):
        read(tmp_path, "w.vec", "9 2\n")
    with pytest.raises(ValueError, match="line 3 is not a word and 2 numbers"):
        read(tmp_path, "w.txt", "2 2\na 1 2\nb 3")


ARFF = """% A comment, with a comma
@RELATION tall trees
@ATTRIBUTE 'leaf size'\tREAL
@attribute age integer [0, 900]
@attribute\tplot{1, 2}
@attribute note string
@attribute seen date "yyyy-MM-dd"
@DATA
0.5, 3.5, 2, 'é, it\\'s', "2024-01-31"
% Another
?,4,1,?,?
{0 7, 3 x, 4 2024-02-01}
"""


@pytest.mark.parametrize("name", ["t.arff", "t.arff.gz", "t.txt"])
def test_arff_has_gaps_text_dates_and_sparse_rows(tmp_path, name):
    assert cells(read(tmp_path, name, ARFF)) == {
        "leaf size": [0.5, None, 7],
        "age": [3.5, 4, 0],
        "plot": ["2", "1", "1"],
        "note": ["é, it's", None, "x"],
        "seen": ["2024-01-31", None, "2024-02-01"],
    }


@pytest.mark.parametrize("row", ["1,2", "1,2,3,x,?", "big,2,1,x,?"])
def test_a_bad_line_of_arff_is_named(tmp_path, row):
    with pytest.raises(ValueError, match=r"t\.arff, line 13 is not ARFF"):
        read(tmp_path, "t.arff", ARFF + row)


def test_the_diabetes_data_reads_as_scipy_reads_it():
    path = shared_file("diabetes.arff")
    expected, table = scipy.io.arff.loadarff(path)[0], read_table(path)
    assert_array_equal(table.numbers["pedi"].values, expected["pedi"])
    assert_array_equal(table.text("class"), expected["class"].astype(str))


@pytest.mark.parametrize("name", ["m.mtx", "m.mtx.gz", "m.txt", "m.mm"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_array])
@pytest.mark.parametrize("matrix", [COUNTS / 3, COUNTS.T @ COUNTS], ids=["general", "symmetric"])
def test_matrix_market_gives_the_matrix(tmp_path, name, form, matrix):
    found = read(tmp_path, name, market(form(matrix))).matrix
    assert_array_equal(scipy.sparse.csr_array(found).toarray(), matrix)


def test_a_matrix_with_too_few_entries_is_damaged(tmp_path):
    lines = market(scipy.sparse.coo_array(COUNTS)).splitlines()
    with pytest.raises(ValueError, match="is damaged"):
        read(tmp_path, "m.mtx", b"\n".join(lines[:-1]))
    with pytest.raises(ValueError, match="an empty matrix"):
        read(tmp_path, "m.mtx", "%%MatrixMarket matrix array real general\n0 0\n")


def test_no_entry_of_a_matrix_is_cut_short(tmp_path):
    head = "%%MatrixMarket matrix coordinate integer general\n% A comment, too\n1 2 2\n1 1 7\n"
    assert read(tmp_path, "m.mtx", head + "1 2 1e+05").matrix.toarray().tolist() == [[7, 100_000]]
    for entry in "1,5", "1.5D+02", "3\0":
        with pytest.raises(ValueError, match="line 5 holds more than"):
            read(tmp_path, "m.mtx", f"{head}1 2 {entry}\n")


def write_run(folder, prefix="", genes="features.tsv", types=("Gene Expression",) * 5):
    (folder / f"{prefix}matrix.mtx").write_bytes(market(scipy.sparse.coo_array(COUNTS.T)))
    (folder / f"{prefix}barcodes.tsv").write_text("\n".join(BARCODES))
    lines = [
        f"E{j}\t{gene}\t{types[j]}" if types else f"E{j}\t{gene}" for j, gene in enumerate(GENES)
    ]
    (folder / f"{prefix}{genes}").write_text("\n".join(lines))
    return folder / f"{prefix}matrix.mtx"


def test_cell_ranger_gives_a_cell_in_each_row(tmp_path):
    write_run(tmp_path)
    for path in tmp_path, write_run(tmp_path, "GSM1_", "genes.tsv", None):
        table = read_table(path)
        assert_array_equal(table.matrix.toarray(), COUNTS)
        assert cells(table) == {"barcode": BARCODES}
        assert table.matrix_names == ["CD4", "CD8", "CD4_2", "LYZ", "CD3"]


def test_antibodies_are_not_mixed_with_genes(tmp_path):
    write_run(tmp_path, types=["Gene Expression"] * 3 + ["Antibody Capture"] * 2)
    assert_array_equal(read_table(tmp_path).matrix.toarray(), COUNTS[:, :3])
    assert read_table(tmp_path, use="Antibody Capture").matrix_names == ["LYZ", "CD3"]


def test_barcodes_of_another_run_are_refused(tmp_path):
    write_run(tmp_path)
    (tmp_path / "barcodes.tsv").write_text("\n".join(BARCODES[1:]))
    with pytest.raises(ValueError, match="5 genes and 6 barcodes"):
        read_table(tmp_path)


def test_cell_rangers_older_hdf5_has_a_group_for_each_genome(tmp_path):
    matrix = scipy.sparse.csc_array(COUNTS.T)
    with pytest.importorskip("h5py").File(tmp_path / "t.h5", "w") as file:
        for genome in "hg19", "mm10":
            for part in "data", "indices", "indptr", "shape":
                file[f"{genome}/{part}"] = getattr(matrix, part)
            file[f"{genome}/barcodes"], file[f"{genome}/gene_names"] = BARCODES, GENES
    with pytest.raises(ValueError, match="genomes 'hg19', 'mm10'"):
        read_table(tmp_path / "t.h5")
    assert_array_equal(read_table(tmp_path / "t.h5", use="mm10").matrix.toarray(), COUNTS)


def test_cell_rangers_two_layouts_of_real_counts_agree():
    pytest.importorskip("h5py")
    names = "10x", "10x/matrix.mtx.gz", "filtered_feature_bc_matrix.h5"
    expected = scipy.io.mmread(shared_file(names[1])).toarray().T
    tables = [read_table(shared_file(name)) for name in names]
    for table in tables:
        assert_array_equal(table.matrix.toarray(), expected)
        assert table.text("barcode")[0] == "AAACCCAAGGAGAGTA-1"
        assert table.matrix_names == tables[0].matrix_names


@pytest.mark.parametrize(
    ("name", "start", "kind"),
    [
        ("t.rds", b"\x1f\x8b", "R data file"),
        ("t.RData.gz", b"RDX3", "R data file"),
        ("t.sav", b"$FL2", "SPSS"),
        ("t.mat", b"MATLAB 5.0", "MATLAB"),
        ("t.pdf", b"%PDF-1.7", "PDF"),
        ("t.sqlite", b"SQLite format 3\0", "SQLite"),
        ("t.loom", b"\x89HDF", "Loom"),
        ("t.svm", b"1 1:0.5 3:2", "LIBSVM"),
        ("t.tar.gz", b"t.csv\0", "archive"),
        ("t.npy.gz", b"\x93NUMPY", "packed with gzip"),
        ("t.csv", b"PK\3\4\xff", "workbook"),
        ("t", b"\x89HDF\r\n", "HDF5"),
        ("t.bin", b"9 3\nthe \0\xff", r"Cannot read \.bin files"),
    ],
)
def test_a_file_that_is_not_read_is_named_and_never_taken_for_text(tmp_path, name, start, kind):
    with pytest.raises(ValueError, match=kind) as caught:
        read(tmp_path, name, start)
    assert "sep" not in str(caught.value)
    assert "encoding" not in str(caught.value)


def test_glove_vectors_in_a_text_file_may_have_a_quotation_mark_as_a_word(tmp_path):
    words, vectors = ["the", '"', "of", '"s'], np.arange(80).reshape(4, 20) / 8
    text = "".join(f"{w} {' '.join(map(str, v))}\n" for w, v in zip(words, vectors, strict=True))
    table = read(tmp_path, "glove.txt", text)
    assert (list(table.text("word")), table.matrix.tolist()) == (words, vectors.tolist())


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("+1 3:1 11:0.5 \n-1 5:1 7:1\n", "LIBSVM"),
        ("\n<!DOCTYPE html>\n<p>1,2</p>\n", "a web page"),
        ("version https://git-lfs.github.com/spec/v1\nsize 9\n", "Git LFS"),
    ],
)
def test_other_text_under_the_name_of_a_table_is_named(tmp_path, text, kind):
    with pytest.raises(ValueError, match=kind):
        read(tmp_path, "t.csv", text)
    assert read(tmp_path, "t.txt", "1 10:30 11:45\n2 9:00 12:15\n3 9:10 12:20\n").n_rows == 3
