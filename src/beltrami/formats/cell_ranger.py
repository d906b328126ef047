"""Counts of genes in cells, as Cell Ranger writes them: three text files, or one HDF5 file.

Both layouts have a gene in each row. Here a row is a cell.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse

from beltrami.formats import limits, matrix_market, text
from beltrami.formats.arrays import from_array
from beltrami.formats.columns import unique_names
from beltrami.formats.contents import Contents
from beltrami.formats.limits import Refusal
from beltrami.formats.options import Options
from beltrami.runtime.arrays import Data
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted, listing

# The type of feature that is used by default, and the only one before Cell Ranger 3.
_GENES = "Gene Expression"
# What Cell Ranger 3 and later write on the second line of a matrix.
_COMMENT = b"%metadata_json"
_TURNED = "Read as Cell Ranger's counts, with a cell in each row."


def matrix_in(folder: Path) -> Path | None:
    return _first_file(folder, "matrix.mtx")


def read_mtx(path: Path, how: Options) -> Contents:
    """Any Matrix Market file. It is Cell Ranger's if its barcodes or genes lie beside it."""
    data = text.load(path, how)
    plain = matrix_market.parse(data, path.name)
    matrix: Any = plain.matrix
    # Archives put a sample's name before all three, as in GSM1_matrix.mtx.gz.
    prefix, named, _ = path.name.rpartition("matrix.mtx")
    cells: list[list[str]] = []
    features: list[list[str]] = []
    if named:
        cells = _listed(_first_file(path.parent, f"{prefix}barcodes.tsv"), how)
        lists = f"{prefix}features.tsv", f"{prefix}genes.tsv"
        features = _listed(_first_file(path.parent, *lists), how)
    if not (cells or features or _COMMENT in data[:200]):
        how.check_used(path.name, "encoding")
        return plain
    barcodes = [row[0] for row in cells]
    genes = [row[1] if len(row) > 1 else row[0] for row in features]
    types = [row[2] if len(row) > 2 else _GENES for row in features]
    for by_cell in (matrix.T, matrix):  # Some other programs write a cell in each row.
        if len(barcodes) in (0, by_cell.shape[0]) and len(genes) in (0, by_cell.shape[1]):
            return _by_cell(by_cell, path.name, barcodes, genes, types, how.use)
    raise Refusal(
        f"{path.name} is {matrix.shape[0]:,} × {matrix.shape[1]:,}, and the lists beside it have "
        f"{counted(len(genes), 'gene')} and {counted(len(barcodes), 'barcode')}. "
        "Use the files of one run."
    )


def _first_file(folder: Path, *names: str) -> Path | None:
    paths = (folder / f"{name}{packed}" for name in names for packed in ("", ".gz"))
    return next((path for path in paths if path.is_file()), None)


def _listed(path: Path | None, how: Options) -> list[list[str]]:
    lines = text.numbered_lines(text.load(path, how)) if path else []
    return [line.decode().split("\t") for _, line in lines]


def groups_in(arrays: dict[str, Any]) -> list[str]:
    """The groups of an HDF5 file that hold counts: "matrix", or before version 3 each genome."""
    groups = [key.removesuffix("/barcodes") for key in arrays if key.endswith("/barcodes")]
    parts = ("data", "indices", "indptr", "shape")
    return [group for group in groups if all(f"{group}/{part}" in arrays for part in parts)]


def from_hdf5(arrays: dict[str, Any], name: str, how: Options) -> Contents:
    """``how.use`` names a genome if there are several, and otherwise a type of feature."""
    groups, use = groups_in(arrays), how.use
    group = groups[0]
    if len(groups) > 1:
        if use not in groups:
            raise Refusal(
                f"{name} has the genomes {listing(groups)}. Pick one with {option('use')}."
            )
        group, use = str(use), None
    size = sum(array.nbytes for key, array in arrays.items() if key.startswith(f"{group}/"))
    limits.check_size(name, size, limits.MAX_BINARY_BYTES)

    def words(*keys: str) -> list[str]:
        found = (arrays[f"{group}/{key}"] for key in keys if f"{group}/{key}" in arrays)
        return next(([how.decode(word, name) for word in array[...]] for array in found), [])

    parts = tuple(arrays[f"{group}/{part}"][...] for part in ("data", "indices", "indptr"))
    matrix = scipy.sparse.csr_array(parts, shape=tuple(arrays[f"{group}/shape"][...][::-1]))
    matrix.check_format(full_check=True)
    barcodes, genes = words("barcodes"), words("features/name", "gene_names")
    if (len(barcodes), len(genes)) != matrix.shape:
        raise ValueError("its barcodes and genes do not fit its matrix")
    contents = _by_cell(matrix, name, barcodes, genes, words("features/feature_type"), use)
    return replace(contents, matrix_key=group) if len(groups) > 1 else contents


def _by_cell(
    matrix: Data,
    name: str,
    barcodes: list[str],
    genes: list[str],
    types: list[str],
    use: str | None,
) -> Contents:
    """Antibodies and guides are counted on other scales than genes, so one type is used."""
    offered = list(dict.fromkeys(types or [_GENES]))
    chosen = use or (_GENES if _GENES in offered else offered[0])
    if chosen not in offered:
        raise Refusal(f"{option('use')}: {name} has no {chosen!r}, only {listing(offered)}.")
    notes, names = [_TURNED], unique_names(genes)
    if names and len(offered) > 1:
        kept = np.flatnonzero(np.array(types) == chosen)
        others = counted(len(names) - len(kept), "other feature")
        notes.append(f"The features are those of {chosen!r}, without {others} (--use).")
        matrix, names = matrix[:, kept], [names[j] for j in kept]
    columns = {"barcode": pa.array(barcodes, pa.string())} if barcodes else {}
    return replace(
        from_array(matrix, name, columns),
        matrix_names=names or None,
        matrix_key=chosen if len(offered) > 1 else None,
        row_names="barcode" if barcodes else None,
        notes=notes,
    )
