"""Settings for the whole run, which includes the docstrings in ``src``."""

import gc
import os
from importlib.util import find_spec

# Without PyTorch, the modules that import it have no docstring examples to collect.
collect_ignore_glob = [] if find_spec("torch") else ["src/*/torch_*.py", "src/*/torch/*.py"]

# Idle threads of OpenMP and OpenBLAS would spin on the cores that other test processes need.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# Imports and Numba make millions of lasting objects, which each collection would visit.
gc.set_threshold(100_000)
