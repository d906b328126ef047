"""The rows of a Parquet file, read a batch at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beltrami.neighbors.input.sources import BLOCK_BYTES, joined
from beltrami.runtime.arrays import Array


class BadRows(ValueError):
    """The file can be read, but what it holds is no matrix of numbers."""


def is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def is_vector(kind: Any) -> bool:
    lists = pa.ListType | pa.LargeListType | pa.FixedSizeListType
    return isinstance(kind, lists) and is_number(kind.value_type)


@dataclass(frozen=True)
class Batches:
    """Rows in one or more files. ``read(step, names)`` gives some columns, or all, in batches."""

    schema: Any
    n_rows: int
    read: Callable[[int, list[str] | None], Iterator[Any]]

    @classmethod
    def of(cls, file: Any) -> Self:
        """The rows of a ``ParquetFile``."""

        def read(step: int, names: list[str] | None) -> Iterator[Any]:
            for group in range(file.num_row_groups):  # Asked for several, Arrow reads ahead.
                yield from file.iter_batches(step, [group], names)

        return cls(file.schema_arrow, file.metadata.num_rows, read)

    @property
    def data_columns(self) -> dict[str, Any]:
        """The names and types of the columns, less a saved pandas index."""
        index = (self.schema.pandas_metadata or {}).get("index_columns", [])
        return {field.name: field.type for field in self.schema if field.name not in index}

    def first_length(self, name: str) -> int:
        """The length of the first list in a column of lists."""
        first = next(filter(len, self.read(1, [name])), None)
        return len(first[0][0].as_py() or ()) if first else 0


def _values(column: Any, name: str, start: int, width: int) -> Array:
    """A batch of one column as (rows, width). A missing number is NaN, where the type has it."""
    if is_vector(column.type):
        sizes = pc.list_value_length(column).fill_null(0).to_numpy()
        for row in np.flatnonzero(sizes != width)[:1]:
            raise BadRows(
                f"Column {name!r}, row {start + row} holds {sizes[row]} numbers, and the first row "
                f"holds {width}. Drop the rows of other lengths."
            )
        column = column.flatten()
    if column.null_count and pa.types.is_integer(column.type):
        row = start + pc.index(column.is_null(), True).as_py() // width
        raise BadRows(f"Column {name!r}, row {row} has no value. Fill it in or drop the row.")
    return np.asarray(column.to_numpy(zero_copy_only=False)).reshape(-1, width)


def from_batches(source: Batches, names: list[str] | None = None) -> Array:
    """The columns ``names`` as a matrix; by default the one column of lists, or else all."""
    kinds = source.data_columns
    if names is None:
        vectors = [name for name in kinds if is_vector(kinds[name])]
        names = vectors if len(vectors) == 1 else list(kinds)
    for name in names:
        if not (is_number(kinds[name]) or (is_vector(kinds[name]) and len(names) == 1)):
            raise BadRows(
                f"Column {name!r} holds {kinds[name]}. A Parquet file needs one column of lists "
                "of numbers, or only columns of numbers."
            )
    types, width = [kinds[name] for name in names], 1
    if names and is_vector(types[0]):
        types, width = [types[0].value_type], source.first_length(names[0])
    if not (names and width and source.n_rows):
        raise BadRows("The Parquet file's first row holds no numbers.")
    dtype = np.result_type(*{kind.to_pandas_dtype() for kind in types})
    shape = source.n_rows, width * len(names)

    def blocks() -> Iterator[Array]:
        start, step = 0, max(1, BLOCK_BYTES // (dtype.itemsize * shape[1]))
        for batch in source.read(step, names):
            yield np.hstack([_values(batch[name], name, start, width) for name in names])
            start += len(batch)

    return joined(blocks(), shape, dtype)
