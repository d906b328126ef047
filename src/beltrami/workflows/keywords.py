"""Sorts the keywords of a Python call into the groups of options that the command line fills."""

import difflib
from dataclasses import fields, is_dataclass
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

from beltrami.formats.options import as_entries
from beltrami.runtime.errors import KEYWORDS
from beltrami.runtime.seeds import as_seed
from beltrami.workflows.options import Shared

Own = TypeVar("Own")


def sort_keywords(function: str, own: type[Own], keywords: dict[str, Any]) -> tuple[Own, Shared]:
    """The command's ``own`` options and the shared ones. ``function`` is named in errors."""
    known = [*_names(own), *_names(Shared)]
    given = dict(keywords)
    for name, keyword in KEYWORDS.items():
        if keyword in given and name in known:
            if name in given:
                raise TypeError(f"{function}() got both {keyword} and {name}, which are the same.")
            given[name] = given.pop(keyword)
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, [KEYWORDS.get(one, one) for one in known], n=1)
            advice = f" Did you mean {close[0]!r}?" if close else ""
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}.{advice}")
    if "seed" in given:
        given["seed"] = as_seed(given["seed"])
    if given.get("backend") == "auto":
        del given["backend"]
    return _filled(own, given), _filled(Shared, given)


def _names(group: Any) -> list[str]:
    """The options of a group, with those of the groups inside it."""
    names = []
    for one in fields(group):
        names += _names(one.default) if is_dataclass(one.default) else [one.name]
    return names


def _filled(group: Any, given: dict[str, Any]) -> Any:
    values = {}
    for one in fields(group):
        if is_dataclass(one.default):
            values[one.name] = _filled(type(one.default), given)
        elif given.get(one.name) is not None:
            values[one.name] = _converted(given[one.name], one.type)
    return group(**values)


def _converted(value: Any, kind: Any) -> Any:
    """A value in the form that the command line gives: a path, or a tuple of names."""
    if kind == Path | None and not hasattr(value, "shape"):  # Data in memory stays as it is.
        return Path(value).expanduser()
    if kind == tuple[str, ...]:
        return as_entries(value)
    if kind == str | None and isinstance(value, Real):  # A DataFrame's columns may be numbered.
        return str(value)
    return value
