"""A progress bar for long work, shown only on a terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# Work shorter than this many seconds shows nothing.
_PATIENCE = 1.0
# A terminal has room for one live bar; other work goes on without one.
_terminal = threading.Lock()


class _Bar:
    def __init__(self, label: str, total: int | None) -> None:
        self.label, self.total, self.done = label, total, 0
        self.started = time.monotonic()
        self.display: Any = None

    def advance(self) -> None:
        self.done += 1
        if self.display is not None:
            self.display.update(self.display.task_ids[0], completed=self.done)
        elif time.monotonic() - self.started > _PATIENCE and _terminal.acquire(blocking=False):
            from rich.console import Console
            from rich.progress import Progress

            display = Progress(
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            display.add_task(self.label, total=self.total, completed=self.done)
            self.display = display
            display.start()

    def close(self) -> None:
        if self.display is not None:
            self.display.stop()
            _terminal.release()


@contextmanager
def progress(label: str | None, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of ``total`` steps. Without a label nothing shows."""
    if label is None or sys.stderr is None or not sys.stderr.isatty():
        yield lambda: None
        return
    bar = _Bar(label, total)
    try:
        yield bar.advance
    finally:
        bar.close()
