"""The command line: one file per command.

Arguments and printing only: the work is in ``workflows``, which also declares the options. These
modules import that work inside their functions, so that ``--help`` loads no numerical library.
"""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from cyclopts import App, CycloptsError, Parameter

from beltrami.cli.messages import note
from beltrami.runtime.errors import naming_flags

_COMMANDS = {
    "explore": "Try the methods on a file and write a report.",
    "embed": "Add the coordinates of one map to a table.",
    "transform": "Place new rows with a saved model.",
    "cluster": "Add a cluster to each row.",
    "label": "Fill a column's empty cells from the few that are known.",
    "flatten": "Give a mesh texture coordinates that keep its angles.",
}
# What a shell reports for a command ended by Ctrl-C: 128 + SIGINT.
_INTERRUPTED = 130
# The same for one that writes to a pipe that nobody reads: 128 + SIGPIPE.
_BROKEN_PIPE = 141


def _app() -> App:
    app = App(
        name="beltrami",
        help="Find the shape that data lies on, draw it, and say how far to trust the drawing.",
        version=lambda: version("beltrami"),
        # Each option's help gives its default in words.
        default_parameter=Parameter(negative=(), show_default=False),
    )
    for rank, (name, summary) in enumerate(_COMMANDS.items()):
        app.command(f"beltrami.cli.{name}:{name}", name=name, help=summary, sort_key=rank)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. BELTRAMI_TRACEBACK=1 shows where errors arise."""
    if arguments is None:
        return _as_process()
    try:
        with warnings.catch_warnings(), naming_flags():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            command, given, _ = _app().parse_args(arguments, print_error=False, exit_on_error=False)
            command(*given.args, **given.kwargs)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more as it exits; give that somewhere to go.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except CycloptsError as error:
        note(f"Error: {error}")
        return 2
    except Exception as error:
        if os.environ.get("BELTRAMI_TRACEBACK"):
            raise
        note(f"Error: {_describe(error)}")
        return 1
    return 0


def _as_process() -> int:
    """Importing makes many objects that never die. Looking for garbage among them, during
    the imports and again at exit, would take a fifth of a small run."""
    gc.set_threshold(1_000_000)
    status = main(sys.argv[1:])
    gc.freeze()
    return status


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, ValueError | OSError | MemoryError | ImportError):
        return str(error) or "Out of memory."
    return (
        f"{type(error).__name__}: {error}. This is a fault in Beltrami; "
        "set BELTRAMI_TRACEBACK=1 to see where."
    )
