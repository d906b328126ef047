"""A model file that was edited gives an error or an answer, and never crashes the process."""

import subprocess
import sys

from tests.model_files.write import FOLDER

# Between them, these hold every kind of points and search, and every index that compiled code,
# ours or SciPy's, trusts.
NAMES = [
    *(f"Neighbors-{kind}" for kind in ("exact", "approximate", "sparse", "listed")),
    *("SpectralEmbedding-graph", "Isomap", "Isomap-distances", "MDS-landmarks", "TSNE", "UMAP"),
    *("SpectralClustering", "ManifoldSampler"),
]


def test_no_edit_of_an_array_or_a_number_crashes():
    paths = [FOLDER / "v1" / f"{NAMES[1]}.bt", *(FOLDER / "v2" / f"{name}.bt" for name in NAMES)]
    command = [sys.executable, "-m", "tests.persistence.edit", *paths]
    done = subprocess.run(command, capture_output=True, text=True, cwd=FOLDER.parents[1])
    assert done.returncode == 0, done.stderr[-3000:]
    counts = [tuple(map(int, line.split())) for line in done.stdout.splitlines()]
    assert len(counts) == len(paths)
    assert all(tried > refused > tried / 3 for tried, refused in counts)
