import threading
from dataclasses import dataclass

import numpy as np
import pytest

from beltrami.layout.descent import descend
from beltrami.layout.lbfgs import LBFGS
from beltrami.layout.objective import Objective, Pending, Term
from beltrami.layout.optimizers import Adam, Momentum
from beltrami.layout.schedules import TwoPhases, constant
from beltrami.layout.stopping import Plateau, SmallGain
from beltrami.runtime.threads import threads

START = np.random.default_rng(0).normal(size=(5, 2))


@dataclass(eq=False)
class Spring(Term):
    home: float

    def value(self, positions):
        return float(((positions - self.home) ** 2).sum() / 2)

    def gradient(self, positions, step):
        return positions - self.home


def momentum():
    return Momentum(constant(0.05), constant(0.5))


@pytest.mark.parametrize("optimizer", [momentum(), Adam(lambda t: 0.95**t), LBFGS(np.copy)])
def test_every_optimiser_finds_where_weighted_terms_balance(optimizer):
    terms = [Spring(0.0), Spring(4.0, weight=constant(3))]
    np.testing.assert_allclose(descend(terms, START, optimizer, 200, label="").positions, 3, 1e-3)


def test_a_weight_follows_its_schedule_and_a_term_at_zero_is_not_computed():
    steps = []

    class Late(Spring):
        def gradient(self, positions, step):
            steps.append(step)
            return super().gradient(positions, step)

    terms = [Late(4.0, weight=TwoPhases(10, 90).switching(0, 1))]
    np.testing.assert_allclose(descend(terms, START, momentum(), 100, label="").positions, 4, 1e-3)
    assert steps == list(range(11, 101))


def test_a_setting_fades_geometrically_between_the_phases():
    fading = TwoPhases(100, 100).fading(16, 1)
    assert [fading(step) for step in (1, 100, 110, 120, 200)] == [16, 16, 4, 1, 1]


def test_a_restart_moves_the_points_and_clears_the_optimisers_memory():
    restarts = {6: lambda positions: START}
    again = descend([Spring(0.0)], START, momentum(), 12, label="", restarts=restarts)
    fresh = descend([Spring(0.0)], START, momentum(), 7, label="")
    np.testing.assert_array_equal(again.positions, fresh.positions)


def test_no_steps_leave_the_start():
    end = descend([Spring(0.0)], START, momentum(), 0, label="")
    np.testing.assert_array_equal(end.positions, np.float32(START))
    assert (end.n_steps, end.converged) == (0, False)


@pytest.mark.parametrize(
    ("stop", "n_steps"),
    [
        (Plateau(60, 0), 150),
        (Plateau(60, 0, after=100), 250),
        (Plateau(60, 0, after=100, last=300), 250),
        (Plateau(None, 100), 50),
        (Plateau(None, 0), 300),
        (SmallGain(1e-6, 1), 5),
    ],
)
def test_a_descent_that_gains_nothing_stops_when_its_rule_says(stop, n_steps):
    still = Momentum(constant(0), constant(0))
    end = descend([Spring(0.0)], START, still, 300, label="", stop=stop)
    assert (end.n_steps, end.converged) == (n_steps, n_steps < 300)


def test_the_jobs_of_different_terms_run_side_by_side():
    meeting = threading.Barrier(2, timeout=30)

    class Waiting(Term):
        def gradient(self, positions, step):
            return Pending([meeting.wait], positions.copy)

    with threads(2):
        gradient = Objective([Waiting(), Waiting()]).gradient(START, 1)
    np.testing.assert_array_equal(gradient, 2 * START)
