"""Typed tables that Arrow or pandas reads in one call: Feather, ORC and Stata."""

import warnings
from pathlib import Path

import pyarrow as pa

from beltrami.formats import limits
from beltrami.formats.contents import Contents
from beltrami.formats.frames import from_arrow, from_frame
from beltrami.formats.options import Options


def read_feather(path: Path, how: Options) -> Contents:
    import pyarrow.feather

    with limits.reading(path.name, "a Feather file"):
        return from_arrow(pyarrow.feather.read_table(path), path.name)


def write_feather(contents: Contents, path: Path) -> None:
    import pyarrow.feather

    pyarrow.feather.write_feather(pa.concat_tables(contents.parts()), path)


def read_orc(path: Path, how: Options) -> Contents:
    import pyarrow.orc

    with limits.reading(path.name, "an ORC file"):
        return from_arrow(pyarrow.orc.read_table(path), path.name)


def read_stata(path: Path, how: Options) -> Contents:
    """A column with value labels is a category, under those labels."""
    import pandas as pd

    limits.check_size(path.name, path.stat().st_size, limits.MAX_BINARY_BYTES)
    with limits.reading(path.name, "a Stata file"), warnings.catch_warnings(action="ignore"):
        return from_frame(pd.read_stata(path), path.name)
