"""The options that the commands share. Each field is both a keyword and a flag.

The docstrings are the text of ``--help``, so this module loads no numerical library. The types are
those of the command line; Python may also pass a function as a metric, say, or one name for a list.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from beltrami.formats.options import Options
from beltrami.runtime.errors import check_count, option
from beltrami.tables.choices import Choices


@dataclass(frozen=True, kw_only=True)
class Features(Choices):
    """The keywords of ``prepare``, which overrule the table rules.

    Parameters
    ----------
    columns
        Use just these columns as features: names joined by commas, where * matches anything.
    carry
        These columns are not features, but a report shows them.
    ignore
        These columns are not features, and stay out of reports and model files.
    categories
        Whether columns of categories are features. By default, if they outnumber the measurements.
    roles
        What a column is, as in zip=category: measurement, amount (for a logarithm), category,
        vectors, prose, id, date, class or text. May be repeated.
    scale
        Whether to standardise the features. The default, auto, does so when their units differ,
        and takes logarithms of skewed amounts and raw counts.
    lat
        The column of latitudes in degrees. With --lon, the place on the globe is all that counts.
    lon
        The column of longitudes in degrees.
    rows_are
        features turns a table whose samples are its columns.
    time
        The column that puts the rows in order. It is not a feature.
    window
        This many rows in turn make one point.
    """


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """The keywords of ``read_table``: how to read a file, where it does not say so itself.

    Parameters
    ----------
    sep
        The character between cells, or tab or space.
    decimal
        The decimal mark: . or ,
    encoding
        The encoding of text that is not UTF-8, such as cp1252 or utf-16.
    header
        The line that holds the column names, or 0 if there is none.
    sheet
        The name or number of a workbook's sheet.
    use
        The array that holds the features, in a file with several.
    missing
        A further way in which the file writes "no value", such as -999. May be repeated.
    """


@dataclass(frozen=True, kw_only=True)
class Computing:
    """Where the heavy steps run.

    Parameters
    ----------
    jobs
        Threads to use; all cores by default.
    backend
        cpu is this machine's cores, dask a cluster, and torch a GPU.
    device
        For torch: cpu, cuda, cuda:1 and so on; CUDA where there is one by default.
    scheduler
        The address of a Dask scheduler, such as tcp://127.0.0.1:8786.
    """

    jobs: int | None = None
    backend: Literal["cpu", "dask", "torch"] | None = None
    device: str | None = None
    scheduler: str | None = None

    @contextmanager
    def active(self) -> Iterator[None]:
        """Run the enclosed work there."""
        from sklearn import config_context

        from beltrami.runtime.devices import require, using
        from beltrami.runtime.threads import threads

        if self.jobs == 0:  # A negative number counts back from all the cores.
            check_count(option("jobs"), self.jobs)
        if self.scheduler and self.backend not in (None, "dask"):
            raise ValueError(f"{option('scheduler')} goes with {option('backend', 'dask')}.")
        backend = "dask" if self.scheduler else self.backend or "auto"
        with ExitStack() as stack:
            # The steps pass arrays to each other, whatever the caller set for scikit-learn.
            stack.enter_context(config_context(transform_output="default"))
            stack.enter_context(using(backend, self.device))
            if self.scheduler:
                distributed = require("distributed", option("scheduler"), "dask")
                stack.enter_context(distributed.Client(self.scheduler))
            stack.enter_context(threads(self.jobs))
            yield


@dataclass(frozen=True, kw_only=True)
class Shared:
    """The options of every command that fits a model.

    Parameters
    ----------
    output
        A .csv, .tsv, .xlsx, .parquet, .feather, .jsonl, .npy or .h5ad file; - is CSV on standard
        output. By default, a new file in the current folder.
    verbatim
        In CSV, put no apostrophe before text that a spreadsheet would run as a formula.
    metric
        euclidean (the default), cosine, correlation, manhattan, jaccard, haversine, hellinger,
        fisher_rao, wasserstein or precomputed.
    demo
        Use built-in data instead of a file.
    seed
        The same seed gives the same result; 0 by default.
    """

    output: Path | None = None
    verbatim: bool = False
    metric: str | None = None
    demo: Literal["digits", "swiss-roll"] | None = None
    seed: int = 0
    features: Features = Features()
    reading: Reading = Reading()
    computing: Computing = Computing()


def check_counts(**given: int | None) -> None:
    """Refuse a count below 1, under the name of its option."""
    for name, value in given.items():
        if value is not None:
            check_count(option(name), value)
