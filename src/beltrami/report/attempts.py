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

        # A failure leaves its thread as words, since the error would hold on to the step's arrays.
        def run() -> tuple[Result | None, dict[str, str], str]:
            self.announce(title)
            try:
                with recorded_warnings() as heard:
                    return step(), self.cautions, " ".join(dict.fromkeys(heard))
            except (ValueError, MemoryError) as error:
                reason = f"It failed. {str(error) or 'There is not enough memory.'}"
            except Exception as error:  # Its message is not for readers, and may name local paths.
                reason = f"It failed with {type(error).__name__}, a fault in Beltrami."
            return None, self.left_out, reason

        def wait() -> Result | None:
            result, record, remark = outcome.result()
            if remark:
                record[title] = remark
            return result

        outcome: Future[tuple[Result | None, dict[str, str], str]] = self.queue(run)
        return wait


@contextmanager
def attempting(at_once: int, announce: Callable[[str], None]) -> Iterator[Attempts]:
    """Steps may be started within this block. Other libraries' warnings are not shown there."""
    with warnings.catch_warnings(record=True), overlapping(at_once) as queue:
        yield Attempts(queue, announce)
