"""Rules that end a descent before its last step. Each remembers one descent."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from beltrami.layout.optimizers import Optimizer

#: Asked after each step, with its number.
Stop: TypeAlias = Callable[[int, Optimizer], bool]

#: Steps between looks at a value that costs as much as a step; scikit-learn's choice.
CHECK_EVERY = 50
# Progress is averaged over this many steps, since one step of BFGS can be short by chance.
_WINDOW = 4
# In a close fit, progress is judged against this many times the value that is left, so that data
# which can be fitted exactly is.
_CLOSE = 100.0
# But never against less than this share of the whole, or an exact fit would run to rounding error.
_CLOSEST = 1e-4


@dataclass
class Plateau:
    """Stops when the value has not fallen for ``patience`` steps, or the gradient is small.

    The first ``after`` steps are never stopped. The value is not looked at if the patience could
    not run out before step ``last``. Without ``patience``, only the gradient counts.
    """

    patience: int | None
    least_gradient: float
    after: int = 0
    last: float = math.inf
    _best: float = field(default=math.inf, init=False)
    _best_step: int = field(default=0, init=False)

    def __call__(self, step: int, optimizer: Optimizer) -> bool:
        if step <= self.after or step % CHECK_EVERY:
            return False
        if self.patience is not None and self._earliest_stop(self.patience) < self.last:
            value = optimizer.value()
            if value < self._best:
                self._best, self._best_step = value, step
            if step - self._best_step > self.patience:
                return True
        return optimizer.gradient_norm() < self.least_gradient

    def _earliest_stop(self, patience: int) -> int:
        """The first look, and then the first one that is over ``patience`` steps later."""
        return (self.after // CHECK_EVERY + patience // CHECK_EVERY + 2) * CHECK_EVERY


class SmallGain:
    """Stops when a step lowers the value by less than ``eps`` of ``whole``, its natural scale.

    It looks at every step, which suits an optimiser that knows the value anyway.
    """

    def __init__(self, eps: float, whole: float) -> None:
        self._eps, self._whole = eps, whole
        self._values: deque[float] = deque(maxlen=_WINDOW + 1)

    def __call__(self, step: int, optimizer: Optimizer) -> bool:
        value = optimizer.value()
        self._values.append(value)
        scale = min(self._whole, _CLOSE * value + _CLOSEST * self._whole)
        return step > _WINDOW and self._values[0] - value <= _WINDOW * self._eps * scale
