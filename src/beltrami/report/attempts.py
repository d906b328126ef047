"""Steps that run side by side, and may fail or warn without ending the exploration."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from beltrami.runtime.errors import recorded_warnings
from beltrami.runtime.threads import overlapping

Result = TypeVar("Result")


@dataclass
class Attempts:
    """Keeps, by title, why each step is absent and what each warned of.

    Those are in the order in which the steps are waited for, whichever ends first.
    """

    queue: Callable[[Callable[[], Any]], Future[Any]]
    announce: Callable[[str], None]
    left_out: dict[str, str] = field(default_factory=dict)
    cautions: dict[str, str] = field(default_factory=dict)

    def start(self, title: str, step: Callable[[], Result]) -> Callable[[], Result | None]:
        """Queue the step. Returns what waits for its result, which is None if it fails."""

        def run() -> tuple[Result, list[str]]:
            self.announce(title)
            with recorded_warnings() as heard:
                return step(), heard

        def wait() -> Result | None:
            try:
                result, heard = outcome.result()
            except (ValueError, MemoryError) as error:
                self.left_out[title] = f"It failed. {str(error) or 'There is not enough memory.'}"
                return None
            except Exception as error:  # Its message is not for readers, and may name local paths.
                self.left_out[title] = (
                    f"It failed with {type(error).__name__}, a fault in Beltrami."
                )
                return None
            if heard:
                self.cautions[title] = " ".join(dict.fromkeys(heard))
            return result

        outcome: Future[tuple[Result, list[str]]] = self.queue(run)
        return wait


@contextmanager
def attempting(at_once: int, announce: Callable[[str], None]) -> Iterator[Attempts]:
    """Steps may be started within this block. Other libraries' warnings are not shown there."""
    with warnings.catch_warnings(record=True), overlapping(at_once) as queue:
        yield Attempts(queue, announce)
