"""Describes all that a kernel's machine code depends on, so that the cache notices any change.

Numba copies into a kernel the functions that it calls and the constants that it reads, wherever
they are defined. So the description follows the names in the kernel's bytecode: a function is
described by the contents of its file and by what it names in turn, and a constant by its value.
Paths and times play no part.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types

_PACKAGE = __name__.partition(".")[0]
_PLAIN_VALUES = (int, float, complex, str, bytes, np.generic, np.dtype, type(None))

#: For each module that holds compiled code, a digest of the source that this process imported.
_sources: dict[str, str] = {}


def digest(*parts: Any) -> str:
    """A hash of values whose ``repr`` is the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def record_source(function: Callable[..., Any], *shared: Any) -> None:
    """Note the file of ``function``, and those of the ``shared`` code that it uses unnamed.

    Call this on import. By a kernel's first use, an upgrade may have replaced the file, and the
    old code would be cached under the new file's digest. Raises ``OSError`` if there is no file.
    """
    source = hashlib.sha256()
    for code in (function, *shared):
        source.update(Path(inspect.getfile(code)).read_bytes())
    _sources[function.__module__] = source.hexdigest()


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that ``code`` names, those in its inner functions included."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _named_values(function: FunctionType) -> Iterator[Any]:
    """The globals that ``function`` may read, with ``module.name`` for this package's modules."""
    names = sorted(set(_names(function.__code__)))
    scopes = [function.__globals__]
    for scope in scopes:
        for value in (scope[name] for name in names if name in scope):
            if not isinstance(value, ModuleType):
                yield value
            elif _is_followed(value.__name__) and not any(vars(value) is s for s in scopes):
                scopes.append(vars(value))


def _is_followed(module: str) -> bool:
    """Other libraries are described by their versions, and not function by function."""
    return module in _sources or module.partition(".")[0] == _PACKAGE


def describe(value: Any, seen: set[FunctionType] | None) -> Any:
    """``value`` as nested lists of strings and numbers, for ``digest``.

    ``seen`` holds the functions that are already described. With None, a function is only named,
    which tells one kernel from another but not one version from the next.
    """
    value = getattr(value, "py_func", value)  # A kernel stands for the function that it compiles.
    if isinstance(value, _PLAIN_VALUES):
        return repr(value)
    if isinstance(value, np.ndarray):
        return [str(value.dtype), value.shape, digest(value.tobytes())]
    if isinstance(value, tuple | list):
        return [getattr(value, "_fields", ()), [describe(item, seen) for item in value]]
    if isinstance(value, types.Type):
        return _describe_type(value, seen)
    if isinstance(value, FunctionType) and _is_followed(value.__module__):
        return _describe_function(value, seen)
    return [getattr(value, "__name__", type(value).__name__), getattr(value, "_fields", ())]


def _describe_type(kind: Any, seen: set[FunctionType] | None) -> Any:
    """The type of an argument. Its name leaves out a named tuple's fields and a type's methods."""
    if isinstance(kind, types.Dispatcher):
        return describe(kind.dispatcher, seen)
    if isinstance(kind, types.BaseTuple):
        return [getattr(kind, "fields", ()), [describe(item, seen) for item in kind]]
    return [kind.name, None if seen is None else _sources.get(type(kind).__module__)]


def _describe_function(function: FunctionType, seen: set[FunctionType] | None) -> Any:
    name = [function.__module__, function.__qualname__]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    if seen is None:
        others = [value for value in enclosed if getattr(value, "py_func", value) is not function]
        return [name, describe(others, None)]
    if function in seen:
        return name
    seen.add(function)
    used = [enclosed, function.__defaults__, list(_named_values(function))]
    return [name, _sources.get(function.__module__), describe(used, seen)]
