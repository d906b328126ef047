"""Steps that run side by side keep their own warnings, and nothing of a failure but its words."""

import threading
import weakref

import numpy as np

from beltrami.report.attempts import attempting
from beltrami.runtime.errors import warn
from beltrami.runtime.threads import threads


def test_each_warning_goes_to_its_own_step_in_the_order_of_waiting():
    warned = threading.Event()

    def slow():
        assert warned.wait(30)
        warn("Slow.")

    def quick():
        warn("Quick.")
        warned.set()

    with threads(2), attempting(2, lambda title: None) as attempts:
        for wait in [attempts.start("a", slow), attempts.start("b", quick)]:
            wait()
    assert list(attempts.cautions.items()) == [("a", "Slow."), ("b", "Quick.")]


def test_a_step_that_runs_out_of_memory_gives_it_back_before_the_next_starts():
    held = []

    def greedy():
        block = np.zeros(10)
        held.append(weakref.ref(block))
        raise MemoryError

    with attempting(1, lambda title: None) as attempts:
        failed, freed = attempts.start("a", greedy), attempts.start("b", lambda: held[0]() is None)
        assert freed()
        assert failed() is None
    assert attempts.left_out == {"a": "It failed. There is not enough memory."}
