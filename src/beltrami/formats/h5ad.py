"""AnnData, the format of single-cell tools: in memory, in .h5ad files and in Zarr."""

import copy
import io
import re
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from beltrami.formats import limits
from beltrami.formats.arrays import from_array
from beltrami.formats.columns import Column, as_text
from beltrami.formats.contents import Contents
from beltrami.formats.frames import frame_columns, from_columns
from beltrami.formats.limits import Refusal
from beltrami.formats.options import Options
from beltrami.neighbors.input.sources import features_key, in_memory
from beltrami.runtime.arrays import Array, Data
from beltrami.runtime.errors import option
from beltrami.runtime.wording import listing

# The ways of packing that h5py can always write.
_FILTERS = ("gzip", "lzf")


def require_anndata() -> Any:
    try:
        import anndata
    except ImportError:
        raise Refusal("AnnData files need anndata. Install it: pip install anndata") from None
    return anndata


def is_annotated(group: Any) -> bool:
    """Whether the root of an HDF5 file or a Zarr store holds an AnnData."""
    return bool(group.attrs.get("encoding-type") == "anndata")


def read(path: Path, how: Options) -> Contents:
    anndata = require_anndata()
    import h5py

    sizes: Counter[tuple[Any, Any]] = Counter()

    def measure(_: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            sizes[item.compression, item.compression_opts] += item.nbytes

    with limits.reading(path.name, "an .h5ad file"), warnings.catch_warnings(action="ignore"):
        with h5py.File(path) as file:
            file.visititems(measure)
        limits.check_size(path.name, sizes.total(), limits.MAX_BINARY_BYTES)
        data = anndata.read_h5ad(path)  # It warns about older layouts, which it reads correctly.
    # An output is packed as most of the input's packed bytes were.
    packings = [packing for packing, _ in sizes.most_common() if packing[0] in _FILTERS]
    keywords = [{"compression": name, "compression_opts": level} for name, level in packings]
    contents = from_annotated(data, path.name, how.use)
    return replace(contents, compression={".h5ad": keywords[0]} if keywords else {})


def from_zarr(root: Any, n_bytes: int, name: str, how: Options) -> Contents:
    limits.check_size(name, n_bytes, limits.MAX_BINARY_BYTES)
    with warnings.catch_warnings(action="ignore"):
        data = require_anndata().read_zarr(root)
    return from_annotated(data, name, how.use)


def from_annotated(data: Any, name: str, use: str | None) -> Contents:
    """The features are ``use``, else ``obsm["X_pca"]``, else ``X``; ``obs`` is carried."""
    choices = {key: value for key, value in data.layers.items() if key} | dict(data.obsm)
    choices |= {} if data.X is None else {"X": data.X}
    key = re.sub("^/?(obsm/|layers/)?", "", use) if use else features_key(data)
    if key not in choices:
        raise Refusal(
            f"{name} has no {key!r}. Choose among {listing(choices, 12)} with {option('use')}."
        )
    carried = from_columns(*frame_columns(data.obs), name).columns
    table = from_array(in_memory(choices[key]), name, carried)
    return replace(
        table,
        matrix_names=None if key in data.obsm else list(map(str, data.var_names)),
        matrix_key=key,
        notes=[f"The features are {key!r} (--use)."],
        annotated=data,
    )


def new_annotated(
    features: Data, names: list[str] | None, columns: dict[str, Column], row_names: str | None
) -> Any:
    """An AnnData for rows that came from another format. The column ``row_names`` is its index."""
    import pandas as pd

    obs = pd.DataFrame(index=pd.RangeIndex(features.shape[0]).astype(str))
    data = require_anndata().AnnData(features, obs)
    if names is not None:
        data.var_names = names
    if row_names in columns:
        data.obs_names = as_text(columns[row_names]).to_pylist()
    return with_results(data, {n: c for n, c in columns.items() if n != row_names}, {})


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


def check_fits(n_rows: int, n_columns: int) -> None:
    """Any table fits, but a missing library should be found before the work."""
    require_anndata()


def write(contents: Contents, path: Path) -> None:
    """Write ``contents.annotated`` as ``AnnData.write_h5ad`` would, but through our own file."""
    anndata, data = require_anndata(), contents.annotated
    import h5py

    data.obs, data.var = _storable(data, data.obs), _storable(data, data.var)
    if data.raw is not None:
        data.strings_to_categoricals(data.raw.var)
    packing = contents.compression.get(".h5ad", {})
    # Nullable text came with the input, so whoever reads the output can read it.
    with (
        anndata.settings.override(allow_write_nullable_strings=True),
        _DeferringFile(path, "w+") as target,
    ):
        try:
            with h5py.File(target, "w") as file:
                anndata.io.write_elem(file, "/", data, dataset_kwargs=packing)
                if data.raw is None:  # Older versions of anndata cannot read a stored None.
                    file.pop("raw", None)
        finally:
            if target.failure:
                raise target.failure


def _storable(data: Any, frame: Any) -> Any:
    """A copy in which repeated Python strings are categories, since only those can have gaps."""
    # pandas' own text type has NaN for gaps, which older versions of anndata cannot write.
    texts = [name for name, kind in frame.dtypes.items() if str(kind) in ("object", "str")]
    frame, plain = frame.copy(), frame[texts].astype(object)
    data.strings_to_categoricals(plain)
    for name in plain:
        frame[name] = plain[name].array
    return frame


class _DeferringFile(io.FileIO):
    """A file that keeps a failure for later. HDF5 crashes the process after a write that fails."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest and not self.failure:  # The system may take only part at a time.
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return size

    def readinto(self, buffer: Any) -> int:
        """Zeros for what was never written. HDF5 reads a column of text back before it fills it,
        and would take whatever the buffer held for addresses."""
        space = memoryview(buffer).cast("B")
        count = super().readinto(space) or 0
        space[count:] = bytes(len(space) - count)
        return len(space)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return size or 0
