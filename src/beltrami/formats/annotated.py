"""AnnData objects and .h5ad files, the format of single-cell tools."""

import copy
import hashlib
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats import limits
from beltrami.formats.arrays import from_array
from beltrami.formats.frames import frame_columns
from beltrami.formats.limits import Refusal
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.wording import listing
from beltrami.tables.numbers import Column
from beltrami.tables.table import Table, as_text, unique_names


def require_anndata() -> Any:
    try:
        import anndata
    except ImportError:
        raise Refusal(".h5ad files need anndata. Install it: pip install anndata") from None
    return anndata


def read_h5ad(path: Path, use: str | None) -> Table:
    anndata = require_anndata()
    import h5py

    sizes = []

    def measure(_: str, item: Any) -> None:
        sizes.append(getattr(item, "nbytes", 0))

    with limits.reading(path.name, "an .h5ad file"), warnings.catch_warnings(action="ignore"):
        with h5py.File(path) as file:
            file.visititems(measure)
        limits.check_size(path.name, sum(sizes), limits.MAX_BINARY_BYTES)
        data = anndata.read_h5ad(path)  # It warns about older layouts, which it reads correctly.
    return from_annotated(data, path.name, use)


def from_annotated(data: Any, name: str, use: str | None) -> Table:
    """The features are ``use``, else ``obsm["X_pca"]``, else ``X``; ``obs`` is carried."""
    choices = {key: value for key, value in data.layers.items() if key} | dict(data.obsm)
    choices |= {} if data.X is None else {"X": data.X}
    key = use or ("X_pca" if "X_pca" in data.obsm else "X")
    if key not in choices:
        raise Refusal(f"{name} has no {key!r}. Choose among {listing(choices, 12)} with --use.")
    headings, columns = frame_columns(data.obs)
    table = from_array(choices[key], name, dict(zip(unique_names(headings), columns, strict=True)))
    return replace(
        table,
        matrix_names=None if key in data.obsm else list(map(str, data.var_names)),
        matrix_key=key,
        notes=[f"The features are {key!r} (--use)."],
        annotated=data,
    )


def axes_of(table: Table) -> str | None:
    """What identifies the axes of features from ``obsm``; None for features that have names.

    It is a digest of the loadings where the AnnData keeps them, and otherwise empty.
    """
    data = table.annotated
    if data is None or table.matrix_key not in data.obsm:
        return None
    if table.matrix_key != "X_pca" or "PCs" not in data.varm:
        return ""
    return hashlib.sha256(np.asarray(data.varm["PCs"], "<f4").tobytes()).hexdigest()


def check_axes(table: Table, fitted: str | None, vouched: bool) -> None:
    """Refuse computed features unless their axes are known, or said, to be the ``fitted`` ones."""
    found, key = axes_of(table), table.matrix_key
    if found is None or fitted is None or (found and found == fitted):
        return
    remedy = "Fit the model with --use X, which matches genes by name."
    if found and fitted:
        raise Refusal(
            f"{key!r} in {table.name} has other axes than the model was fitted on: its loadings, "
            f"varm['PCs'], differ. {remedy}"
        )
    if not vouched:
        raise Refusal(
            f"Nothing shows that {key!r} in {table.name} has the axes that the model was fitted "
            f"on. {remedy} Or, if one projection made both, pass --use {key}."
        )


def new_annotated(features: Data, names: list[str] | None, columns: dict[str, Column]) -> Any:
    """An AnnData for rows that came from another format."""
    import pandas as pd

    obs = pd.DataFrame(index=pd.RangeIndex(features.shape[0]).astype(str))
    data = require_anndata().AnnData(features, obs)
    if names is not None:
        data.var_names = names
    return with_results(data, columns, {})


def with_results(data: Any, columns: dict[str, Column], maps: dict[str, Array]) -> Any:
    """``data`` with further columns in ``obs`` and maps in ``obsm``. Its matrices are shared."""
    data = copy.copy(data)
    obs = data.obs.copy()
    for name, column in columns.items():
        kind = column.type
        plain = pa.types.is_integer(kind) or pa.types.is_floating(kind)
        if not (plain or (kind == pa.bool_() and not column.null_count)):
            cells = pc.if_else(pc.is_valid(column), as_text(column), None)
            names = pc.unique(cells).drop_null().to_pylist()
            order = pa.array(sorted(names, key=lambda n: (len(n) * n.isdigit(), n)), pa.string())
            codes = pa.array(pc.index_in(cells, order))
            column = pa.DictionaryArray.from_arrays(codes, order)
        key = name.replace("/", "_")  # In HDF5 a slash starts a folder.
        while key in obs or (key != name and key in columns):
            key += "_"
        obs[key] = column.to_pandas().values
    data.obs = obs
    data.obsm = dict(data.obsm) | maps
    return data
