"""Parquet files: tables, and vectors or very many numbers, which are read in blocks."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from beltrami.formats import limits
from beltrami.formats.columns import as_category, unique_names
from beltrami.formats.contents import Contents
from beltrami.formats.frames import from_frame
from beltrami.formats.limits import Refusal
from beltrami.formats.options import Options
from beltrami.neighbors.input import parquet
from beltrami.runtime.errors import option
from beltrami.runtime.wording import listing

# A file with more numeric cells than this, a gigabyte of them as float64, is read as an array:
# judging each column on its own would hold them all in memory.
_TABLE_CELLS = 2**27


def read(path: Path, how: Options) -> Contents:
    import pyarrow.parquet

    with limits.reading(path.name, "a Parquet file"), pyarrow.parquet.ParquetFile(path) as file:
        return _as_array(file, path.name, how.use) or _as_table(file, path.name)


def write(contents: Contents, path: Path) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pa.table(contents.columns), path)


def _as_table(file: Any, name: str) -> Contents:
    about = file.metadata
    stored = sum(about.row_group(g).total_byte_size for g in range(about.num_row_groups))
    # Runs of equal values take no room in the file, so count the cells as well.
    size = max(stored, 4 * about.num_rows * about.num_columns)
    limits.check_size(name, size, limits.MAX_BINARY_BYTES)
    arrow = file.read()
    arrow.validate(full=True)
    return from_frame(_as_pandas_had_it(arrow), name)


def _as_pandas_had_it(arrow: Any) -> Any:
    """Parquet stores an index or a categorical of numbers as plain numbers, and a range as none."""
    about = arrow.schema.pandas_metadata or {}
    index = about.get("index_columns", [])
    coded = [c["field_name"] for c in about.get("columns", []) if c["pandas_type"] == "categorical"]
    for j, heading in enumerate(arrow.column_names):
        if heading in index or heading in coded:
            arrow = arrow.set_column(j, heading, as_category(arrow.column(j)))
    for level in (level for level in index if isinstance(level, dict)):
        rows = range(level["start"], level["stop"], level["step"])
        if len(rows) == len(arrow) and (level["name"] or rows != range(len(rows))):
            arrow = arrow.add_column(0, str(level["name"] or "index"), as_category(pa.array(rows)))
    return arrow


def _as_array(file: Any, name: str, use: str | None) -> Contents | None:
    """A file of vectors, or a very large one, as a matrix on disk; None for an ordinary table.

    The features are the column of lists (``use``, if there are several), or else all the columns
    of the file's commonest type of number. The other columns are carried.
    """
    kinds, n = parquet.data_columns(file), file.metadata.num_rows
    vectors = [column for column in kinds if parquet.is_vector(kinds[column])]
    numbers = [column for column in kinds if parquet.is_number(kinds[column])]
    if use is not None and use not in vectors:
        raise Refusal(
            f"{option('use')} must name a column of lists of numbers in {name}; "
            f"it has {listing(vectors)}."
        )
    if use or (len(vectors) == 1 and parquet.first_length(file, vectors[0]) > len(numbers)):
        features, headings = [use or vectors[0]], None
        note = f"The features are the lists in {features[0]!r} (--use)."
    elif n * len(numbers) > _TABLE_CELLS:
        types = [kinds[column] for column in numbers]
        usual = max(dict.fromkeys(types), key=types.count)
        features = headings = [column for column in numbers if kinds[column] == usual]
        note = f"Read in blocks, as an array: the features are all {usual} columns."
    else:
        return None
    try:
        matrix = parquet.from_parquet(file, features)
    except parquet.BadRows as error:
        if use is None and headings is None:  # A table has room for ragged lists, and for gaps.
            return None
        raise Refusal(f"{name}: {error}") from None
    others = [column for column in file.schema_arrow.names if column not in features]
    limits.check_size(name, 8 * n * len(others), limits.MAX_BINARY_BYTES)
    carried = file.read(others)
    carried.validate(full=True)
    columns = dict(zip(unique_names(carried.column_names), carried.columns, strict=True))
    return Contents(name, columns, matrix, matrix_names=headings, notes=[note])
