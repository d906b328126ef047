"""Every reader gives back the rows that were written, in order, however awkward their cells."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from beltrami.formats.registry import FORMATS, format_of
from beltrami.tables.read import read_table

PIECES = ['"', "'", ",", ";", "#", "%", "@", "{", "?", "\\", "é", "NA", "1", "x", " ", "\t", "\n"]


def random_frame(seed):
    """Three measurements, some rows all zero or repeated, and text made of awkward pieces."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(4, 60))
    values = (rng.integers(-99, 99, (n, 3)) + 0.5) * (rng.random((n, 1)) > 0.2)
    notes = ["".join(rng.choice(PIECES, rng.integers(1, 4))) for _ in range(n)]
    frame = pd.DataFrame(values + 0.0, columns=["a", "b", "c"]).assign(note=notes)
    return frame.iloc[rng.integers(n, size=n)].reset_index(drop=True)


def numbers(frame):
    return frame[["a", "b", "c"]].to_numpy()


def arff(frame, path):
    head = ["@relation t", *(f"@attribute {n} numeric" for n in "abc"), "@attribute note string"]
    rows = [f"{a},{b},{c},{json.dumps(n, ensure_ascii=False)}" for a, b, c, n in frame.to_numpy()]
    path.write_text("\n".join([*head, "@data", *rows]), "utf-8")


def vectors(frame, path):
    rows = [f"{''.join(n.split()) or '_'} {a} {b} {c}" for a, b, c, n in frame.to_numpy()]
    path.write_text("\n".join([f"{len(frame)} 3", *rows]), "utf-8")


def parts(frame, path):
    path.mkdir()
    for number, start in enumerate(range(0, len(frame), 4)):
        frame[start : start + 4].to_parquet(path / f"part.{number}.parquet", index=False)


def hdf5(frame, path):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file["X"] = numbers(frame)


def annotated(frame):
    return pytest.importorskip("anndata").AnnData(numbers(frame), frame[["note"]].rename(str))


WRITERS = {
    "t.csv": lambda frame, path: frame.to_csv(path, index=False),
    "t.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", quoting=csv.QUOTE_ALL),
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "t.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=7),
    "parts": parts,
    "t.feather": lambda frame, path: frame.to_feather(path),
    "t.orc": lambda frame, path: frame.to_orc(path),
    "t.dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "t.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "t.arff": arff,
    "t.vec": vectors,
    "t.mtx": lambda frame, path: scipy.io.mmwrite(path, scipy.sparse.coo_array(numbers(frame))),
    "t.npy": lambda frame, path: np.save(path, numbers(frame)),
    "t.npz": lambda frame, path: np.savez(path, X=numbers(frame)),
    "t.h5": hdf5,
    "t.h5ad": lambda frame, path: annotated(frame).write_h5ad(path),
    "t.zarr": lambda frame, path: annotated(frame).write_zarr(path),
}


def test_every_format_is_tried(tmp_path):
    assert {format_of(tmp_path / name) for name in WRITERS} == set(FORMATS)


@pytest.mark.filterwarnings("ignore:Writing zarr v2")
@pytest.mark.parametrize("name", WRITERS)
def test_rows_out_equal_rows_in(tmp_path, name):
    for seed in range(2 if name == "t.zarr" else 12):
        frame, path = random_frame(seed), tmp_path / f"{seed}{name}"
        WRITERS[name](frame, path)
        table = read_table(path)
        if table.matrix is None:
            found = np.column_stack([table.numbers[name].values for name in "abc"])
        else:
            found = scipy.sparse.csr_array(table.matrix).toarray()
        np.testing.assert_array_equal(found, numbers(frame), err_msg=f"seed {seed}")
        if "note" in table.columns:
            assert list(map(str.strip, table.text("note"))) == list(frame["note"].str.strip())
