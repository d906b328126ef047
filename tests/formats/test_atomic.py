"""A write that fails or is ended leaves the old file, and nothing else."""

import os
import signal
import subprocess
import sys

import pytest

from beltrami.formats.atomic import atomic

on_unix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def run(script, folder):
    (folder / "tmp").mkdir()
    # glibc then fills new memory with rubbish, so that reading it fails every time.
    environment = os.environ | {"TMPDIR": str(folder / "tmp"), "MALLOC_PERTURB_": "85"}
    # Under a limit on the size of files, Python would cache bytecode that is cut short.
    command = [sys.executable, "-B", "-c", script, folder]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def left_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


ENDED = """
import os, signal, sys
from beltrami.formats.atomic import atomic
with atomic(sys.argv[1] + "/model") as model, atomic(sys.argv[1] + "/out.csv") as table:
    model.write_text("whole")
    table.write_text("half")
    os.kill(os.getpid(), signal.{})
"""


@on_unix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_during_a_write_leaves_nothing_and_still_ends_the_process(tmp_path, name):
    (tmp_path / "out.csv").write_text("old")
    script = f"import signal; signal.signal(signal.{name}, signal.SIG_DFL)" + ENDED.format(name)
    assert run(script, tmp_path).returncode == -getattr(signal, name)
    assert left_in(tmp_path) == ["out.csv", "tmp"]
    assert (tmp_path / "out.csv").read_text() == "old"


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, print])
def test_a_write_leaves_the_programs_signal_handler_as_it_was(tmp_path, handler):
    before = signal.signal(signal.SIGTERM, handler)
    with atomic(tmp_path / "out.csv") as temporary:
        temporary.touch()
    assert signal.signal(signal.SIGTERM, before) == handler


# A limit on the size of files fails a write part of the way through, as a full disk does.
FULL = """
import resource, sys
from importlib.util import find_spec
from pathlib import Path
import numpy as np, pandas as pd
from beltrami.tables.prepare import prepare
from beltrami.tables.read import read_table
from beltrami.tables.write import Results, write_results
X = np.random.default_rng(0).normal(size=(5000, 2))
prepared = prepare(read_table(pd.DataFrame(X, columns=["a", "b"])))
suffixes = ["csv", "csv.gz", "xlsx", "parquet", "npy"] + ["h5ad"] * bool(find_spec("anndata"))
for room in (0, 3000, 70_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    for suffix in suffixes:
        try:
            write_results(prepared, Results({}, X, "umap"), Path(sys.argv[1], "out." + suffix))
        except OSError as error:
            print(error)
"""


@on_unix
def test_a_full_disk_is_named_and_nothing_stays(tmp_path):
    done = run(FULL, tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    messages = done.stdout.splitlines()
    assert len(messages) >= 15
    assert all(f"the disk that holds {tmp_path.resolve()} has no room" in m for m in messages)
    assert left_in(tmp_path) == ["tmp"]


def test_a_replaced_file_stays_private(tmp_path):
    path = tmp_path / "out.csv"
    path.touch(0o600)
    with atomic(path) as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@on_unix
def test_a_link_into_a_folder_that_is_gone_names_that_folder(tmp_path):
    link = tmp_path / "out.csv"
    link.symlink_to(tmp_path / "gone" / "out.csv")
    with pytest.raises(FileNotFoundError, match=r"no file can be made in .*gone"), atomic(link):
        pass
