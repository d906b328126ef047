"""Parquet files and folders of them: tables, and very many numbers, which are read in blocks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from beltrami.formats import limits
from beltrami.formats.columns import as_category, as_text
from beltrami.formats.contents import Contents
from beltrami.formats.frames import from_arrow
from beltrami.formats.limits import Refusal
from beltrami.formats.options import Options
from beltrami.neighbors.input import parquet
from beltrami.neighbors.input.parquet import Batches
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted, listing

SUFFIXES = (".parquet", ".pq")
# A file with more numeric cells than this, a gigabyte of them as float64, is read as an array:
# judging each column on its own would hold them all in memory.
_TABLE_CELLS = 2**27
# The cells of such a file that are copied to an output at a time.
_COPIED_CELLS = 2**23
# The codecs that Arrow writes, under the names that a file gives them.
_CODECS = {"UNCOMPRESSED": "none"} | {c: c for c in ("SNAPPY", "GZIP", "BROTLI", "LZ4", "ZSTD")}


def read(path: Path, how: Options) -> Contents:
    import pyarrow.parquet

    name = path.name or path.resolve().name
    paths, notes = _parts(path) if path.is_dir() else ([path], [])
    abouts = []
    for part in paths:
        with limits.reading(part.name, "a Parquet file"):
            abouts.append(pyarrow.parquet.read_metadata(part))
    groups = [about.row_group(g) for about in abouts for g in range(about.num_row_groups)]
    with limits.reading(name, "a Parquet file"):
        source, keys = _of_folder(path, paths) if path.is_dir() else (_of_file(path), [])
        contents = _as_array(source, name, how.use)
        if contents is None:
            # Runs of equal values take no room in the file, so count the cells as well.
            size = max(
                sum(g.total_byte_size for g in groups), 4 * source.n_rows * len(source.schema)
            )
            limits.check_size(name, size, limits.MAX_BINARY_BYTES)
            contents = from_arrow(_whole(source, None), name)
    columns = {n: as_category(c) if n in keys else c for n, c in contents.columns.items()}
    codecs = Counter(g.column(j).compression for g in groups[:1] for j in range(g.num_columns))
    codec = _CODECS.get(max(codecs, key=codecs.__getitem__, default=""))
    return replace(
        contents,
        columns=columns,
        notes=[*notes, *contents.notes],
        compression={".parquet": {"compression": codec}} if codec else {},
    )


def write(contents: Contents, path: Path) -> None:
    import pyarrow.parquet

    parts = map(_without_empty_objects, contents.parts())
    first, packing = next(parts), contents.compression.get(".parquet", {})
    with pyarrow.parquet.ParquetWriter(path, first.schema, **packing) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)


def _without_empty_objects(part: Any) -> Any:
    """Parquet has no type for JSON's {}, so a column with one is written as JSON."""
    for j, field in enumerate(part.schema):
        if "struct<>" in str(field.type):
            part = part.set_column(j, field.name, as_text(part.column(j)))
    return part


def holds_parts(folder: Path) -> bool:
    """Whether a folder has Parquet files of its own, or in folders named like year=2024."""
    if any(path.is_dir() and "=" in path.name for path in folder.iterdir()):
        return True
    return any(path.suffix.lower() in SUFFIXES for path in folder.iterdir())


def _parts(folder: Path) -> tuple[list[Path], list[str]]:
    """The files of a folder in order, with part 2 before part 10, and notes on what was read."""
    if (folder / "_delta_log").is_dir():
        raise Refusal(
            f"{folder.name} is a Delta Lake table, whose files may hold deleted rows. "
            "Export its present rows as Parquet."
        )
    parts: list[Path] = []
    others: list[Path] = []
    for path in sorted(folder.rglob("*"), key=_in_counting_order):
        # Writers keep their checksums and marks of success in names that start so.
        hidden = any(step.startswith((".", "_")) for step in path.relative_to(folder).parts)
        if path.is_file() and not hidden:
            (parts if _is_part(path) else others).append(path)
    if not parts:
        raise Refusal(f"The folder {folder.name} holds no Parquet file.")
    notes = [f"Read {counted(len(parts), 'Parquet file')}, in the order of their names."]
    if others:
        notes.append(f"Left out, as not Parquet: {listing(path.name for path in others)}.")
    return parts, notes


def _in_counting_order(path: Path) -> list[str]:
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), step) for step in path.parts]


def _is_part(path: Path) -> bool:
    with path.open("rb") as file:  # Hive gives its parts no suffix.
        return path.suffix.lower() in SUFFIXES or file.read(4) == b"PAR1"


def _of_file(path: Path) -> Batches:
    """The file is open only while it is read."""
    import pyarrow.parquet

    def batches(step: int, names: list[str] | None) -> Iterator[Any]:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield from Batches.of(file).read(step, names)

    with pyarrow.parquet.ParquetFile(path) as file:
        return replace(Batches.of(file), read=batches)


def _of_folder(folder: Path, paths: list[Path]) -> tuple[Batches, list[str]]:
    """The rows of all parts, and the columns that folders such as year=2024 add to them."""
    import pyarrow.dataset

    files = [str(path.absolute()) for path in paths]
    layout = {"partitioning": "hive", "partition_base_dir": str(folder.absolute())}
    first = pyarrow.dataset.dataset(files, **layout)
    # Left to itself, Arrow would drop the columns that the first part lacks.
    stored = [part.physical_schema for part in first.get_fragments()]
    try:
        schema = pa.unify_schemas([first.schema, *stored], promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise Refusal(
            f"The files in {folder.name} are not parts of one table ({error}). Name one of them."
        ) from None
    if len(stored) > 1 and not set.intersection(*(set(each.names) for each in stored)):
        raise Refusal(f"The files in {folder.name} have no column in common. Name one of them.")
    dataset = pyarrow.dataset.dataset(files, schema, **layout)

    def batches(step: int, names: list[str] | None) -> Iterator[Any]:
        for part in dataset.get_fragments():
            for group in part.split_by_row_group():
                yield from group.to_batches(schema, names, batch_size=step)

    keys = [name for name in schema.names if all(name not in each.names for each in stored)]
    return Batches(schema, dataset.count_rows(), batches), keys


def _whole(source: Batches, names: list[str] | None) -> Any:
    fields = source.schema if names is None else map(source.schema.field, names)
    schema = pa.schema(fields, source.schema.metadata)
    batches = [] if names == [] else source.read(max(1, source.n_rows), names)
    return pa.Table.from_batches(batches, schema)


def _as_array(source: Batches, name: str, use: str | None) -> Contents | None:
    """A very large file, or the vectors that ``use`` names, as a matrix on disk; else None.

    The features are the column of lists, or else all the columns of the file's commonest type of
    number. The other columns are carried.
    """
    kinds, n = source.data_columns, source.n_rows
    vectors = [column for column in kinds if parquet.is_vector(kinds[column])]
    numbers = [column for column in kinds if parquet.is_number(kinds[column])]
    if use is not None and use not in vectors:
        raise Refusal(
            f"{option('use')} must name a column of lists of numbers in {name}; "
            f"it has {listing(vectors)}."
        )
    width = source.first_length(use or vectors[0]) if use or len(vectors) == 1 else 0
    if use or (width > len(numbers) and n * width > _TABLE_CELLS):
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
        matrix = parquet.from_batches(source, features)
    except parquet.BadRows as error:
        if use is None and headings is None:  # A table has room for ragged lists, and for gaps.
            return None
        instead = f" Or pass {option('columns', use)} in place of {option('use')}." if use else ""
        raise Refusal(f"{name}: {error}{instead}") from None
    others = [column for column in source.schema.names if column not in features]
    limits.check_size(name, 8 * n * len(others), limits.MAX_BINARY_BYTES)
    carried = from_arrow(_whole(source, others), name)

    def original() -> Iterator[Any]:
        for batch in source.read(max(1, _COPIED_CELLS // matrix.shape[1]), None):
            yield pa.Table.from_batches([batch], source.schema)

    return Contents(
        name,
        carried.columns,
        matrix,
        matrix_names=headings,
        matrix_column=None if headings else features[0],
        notes=[note],
        original=original,
    )
