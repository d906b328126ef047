"""Warnings, and checks of arguments that name the argument and what it may be."""

import math
import shlex
import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from types import FrameType

#: The options that Python spells as scikit-learn does. Any other keyword is its flag's name.
KEYWORDS = {"neighbors": "n_neighbors", "seed": "random_state", "jobs": "n_jobs"}

_on_command_line = ContextVar("on_command_line", default=False)
_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)


class BeltramiWarning(UserWarning):
    """A result was returned, but something about it needs attention."""


def warn(message: str) -> None:
    """Warn at the line of the caller's own code that led here."""
    if (heard := _heard.get()) is not None:
        heard.append(message)
        return
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("beltrami.", "sklearn.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, BeltramiWarning, stacklevel=level)


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Gather what the enclosed work would ``warn`` of, and nothing from other work beside it."""
    heard: list[str] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)


def option(name: str, value: object = None) -> str:
    """An option as this caller would write it, for a message: a keyword, or else a flag.

    Call it when the message is made, not at import.

    >>> option("min_dist"), option("scale", "none")
    ('`min_dist`', "scale='none'")
    >>> with naming_flags():
    ...     option("min_dist"), option("scale", "none")
    ('--min-dist', '--scale none')
    """
    if _on_command_line.get():
        flag = f"--{name.replace('_', '-')}"
        return flag if value is None else f"{flag} {shlex.quote(str(value))}"
    keyword = KEYWORDS.get(name, name)
    return f"`{keyword}`" if value is None else f"{keyword}={value!r}"


@contextmanager
def naming_flags() -> Iterator[None]:
    """Make ``option`` name flags in the enclosed work. The command line runs inside this."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def check_count(name: str, value: object, least: int = 1) -> int:
    """Return ``value`` if it is a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def check_number(
    name: str, value: object, low: float = 0.0, high: float = math.inf, *, strict: bool = False
) -> float:
    """Return ``value`` if it is finite and in [low, high], or in (low, high] when ``strict``."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and low <= number <= high) or (strict and number == low):
        lower = "" if low == -math.inf else f" above {low:g}" if strict else f" from {low:g}"
        upper = "" if high == math.inf else f" up to {high:g}"
        raise ValueError(f"{name} must be a number{lower}{upper}, not {value!r}.")
    return number


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return ``value`` if it is one of ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value
