"""Without PyTorch, the modules that import it have no docstring examples to collect."""

from importlib.util import find_spec

collect_ignore_glob = [] if find_spec("torch") else ["src/*/torch_*.py", "src/*/torch/*.py"]
