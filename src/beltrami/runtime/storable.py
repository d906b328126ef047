"""The list of classes that a model file may hold.

A class is stored under its name: a dataclass by its fields, an estimator by its attributes. Those
names are part of the file format. Values may be None, numbers, text, arrays, SciPy sparse
matrices, lists, tuples, dicts and other storable objects.
"""

from typing import TypeVar

Class = TypeVar("Class", bound=type)

STORABLE: dict[str, type] = {}


def storable(cls: Class) -> Class:
    """Allow ``cls`` in model files."""
    STORABLE[cls.__name__] = cls
    return cls
