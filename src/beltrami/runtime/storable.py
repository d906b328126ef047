"""How a class declares what a model file holds of it.

A class lists its fields in ``_saved``, each with what it must be: ``Numbers("rows", "d")`` is an
array of floats with a row for each fitted row. Sizes with the same name must agree, and ``rows``,
``points`` and ``columns`` are those of the fitted data. Loading checks every field, since compiled
loops trust their arrays. The names in ``_saved`` are the file format; class names and the layout of
the code are not, except for the public classes.
"""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from beltrami.runtime.errors import check_count, check_number

#: The sizes that are known so far, by name.
Sizes: TypeAlias = dict[str, int]
Fields: TypeAlias = dict[str, "Field"]


class State(dict[str, Any]):
    """An object's fields as a file holds them."""


class Field:
    """Any value that a model file can hold. Subclasses narrow that."""

    def store(self, value: Any) -> Any:
        return value

    def restore(self, stored: Any, name: str, sizes: Sizes) -> Any:
        """The checked value. Sizes that it is the first to name are added to ``sizes``."""
        return stored


class Value(Field):
    """An instance of one of ``types``."""

    def __init__(self, *types: type) -> None:
        self.types = types

    def restore(self, stored: Any, name: str, sizes: Sizes) -> Any:
        if not isinstance(stored, self.types):
            raise ValueError(f"{name} cannot be a {type(stored).__name__}")
        return stored


class _Positive(Field):
    def restore(self, stored: Any, name: str, sizes: Sizes) -> Any:
        check_number(name, stored, strict=True)
        return stored


ANYTHING, POSITIVE = Field(), _Positive()
NUMBER, WHOLE, TEXT, FLAG = Value(Real), Value(Integral), Value(str), Value(bool, np.bool_)


@dataclass(frozen=True)
class Size(Field):
    """A whole number, which the later fields know as the size ``axis``."""

    axis: str

    def restore(self, stored: Any, name: str, sizes: Sizes) -> Any:
        sizes[self.axis] = check_count(name, stored)
        return stored


@dataclass(frozen=True)
class AtMost(Field):
    """A whole number from 0 to ``most``."""

    most: int

    def restore(self, stored: Any, name: str, sizes: Sizes) -> Any:
        if check_count(name, stored, least=0) > self.most:
            raise ValueError(f"{name} cannot be above {self.most}")
        return stored


class Items(Field):
    """An array of any type, whose axes have these sizes: each a number or a name."""

    def __init__(self, *shape: int | str) -> None:
        self.shape = shape

    def restore(self, stored: Any, name: str, sizes: Sizes) -> Any:
        if not (isinstance(stored, np.ndarray) and self._takes(stored.dtype)):
            raise ValueError(f"{name} is not an array of {type(self).__name__.lower()}")
        self._check_shape(stored.shape, name, sizes)
        return stored

    def _takes(self, dtype: np.dtype[Any]) -> bool:
        return True

    def _check_shape(self, shape: tuple[int, ...], name: str, sizes: Sizes) -> None:
        for axis, size in zip(self.shape, shape, strict=False):
            if isinstance(axis, str):
                sizes.setdefault(axis, size)
        expected = tuple(sizes.get(a, a) if isinstance(a, str) else a for a in self.shape)
        if shape != expected:
            raise ValueError(f"{name} has the shape {shape}, not {expected}")


class Numbers(Items):
    """An array of floats."""

    def _takes(self, dtype: np.dtype[Any]) -> bool:
        return dtype in (np.float32, np.float64)


class Flags(Items):
    """An array of booleans."""

    def _takes(self, dtype: np.dtype[Any]) -> bool:
        return dtype.kind == "b"


class Integers(Items):
    """An array of whole numbers: with ``below``, of places in something of that size."""

    def __init__(self, *shape: int | str, below: str | None = None) -> None:
        super().__init__(*shape)
        self.below = below

    def _takes(self, dtype: np.dtype[Any]) -> bool:
        return dtype.kind in "iu" and dtype.isnative

    def restore(self, stored: Any, name: str, sizes: Sizes) -> Any:
        array = super().restore(stored, name, sizes)
        if self.below and array.size and not 0 <= array.min() <= array.max() < sizes[self.below]:
            raise ValueError(f"{name} points outside the {sizes[self.below]:,} {self.below}")
        return array


class Edges(Items):
    """A square CSR matrix of weights or lengths, which are finite and not negative."""

    def __init__(self, size: str) -> None:
        super().__init__(size, size)

    def restore(self, stored: Any, name: str, sizes: Sizes) -> Any:
        if not (isinstance(stored, sp.csr_array) and stored.dtype in (np.float32, np.float64)):
            raise ValueError(f"{name} is not a sparse matrix of numbers")
        self._check_shape(stored.shape, name, sizes)
        if not (np.isfinite(stored.data) & (stored.data >= 0)).all():
            raise ValueError(f"{name} has an edge that is negative or not finite")
        return stored


@dataclass(frozen=True)
class Maybe(Field):
    """A ``field`` that may be None or absent."""

    field: Field

    def store(self, value: Any) -> Any:
        return None if value is None else self.field.store(value)

    def restore(self, stored: Any, name: str, sizes: Sizes) -> Any:
        return None if stored is None else self.field.restore(stored, name, sizes)


@dataclass(frozen=True)
class Several(Field):
    """A tuple, of which each item is a ``field``."""

    field: Field

    def store(self, value: Any) -> Any:
        return tuple(map(self.field.store, value))

    def restore(self, stored: Any, name: str, sizes: Sizes) -> Any:
        items = Value(tuple).restore(stored, name, sizes)
        return tuple(self.field.restore(item, name, sizes) for item in items)


@dataclass(frozen=True)
class Part(Field):
    """An object of a class that has its own ``_saved``, and takes those fields as keywords.

    The sizes that it names stay its own. A class can have a ``_restored`` to call in its place.
    """

    cls: type

    def store(self, value: Any) -> State:
        fields = saved_fields(self.cls)
        return stored_state(fields, {name: getattr(value, name) for name in fields})

    def restore(self, stored: Any, name: str, sizes: Sizes) -> Any:
        values = restored_state(saved_fields(self.cls), stored, name, dict(sizes))
        return getattr(self.cls, "_restored", self.cls)(**values)


class OneOf(Field):
    """A ``Part`` of one of several classes, which the file tells apart by these keywords."""

    def __init__(self, **classes: type) -> None:
        self.classes = classes

    def store(self, value: Any) -> State:
        [kind] = (kind for kind, cls in self.classes.items() if type(value) is cls)
        return State(Part(type(value)).store(value), kind=kind)

    def restore(self, stored: Any, name: str, sizes: Sizes) -> Any:
        kind = Value(State).restore(stored, name, sizes).get("kind")
        if kind not in self.classes:
            raise ValueError(f"{name} cannot be of the kind {kind!r}")
        return Part(self.classes[kind]).restore(stored, name, sizes)


def saved_fields(cls: type) -> Fields:
    """What ``cls`` and its bases declare, the bases' first."""
    declared = (vars(base).get("_saved", {}) for base in reversed(cls.__mro__))
    return {name: field for fields in declared for name, field in fields.items()}


def stored_state(fields: Fields, values: dict[str, Any]) -> State:
    """Those of the ``values`` that are declared, ready for a file."""
    return State({name: fields[name].store(values[name]) for name in fields if name in values})


def restored_state(fields: Fields, stored: Any, owner: str, sizes: Sizes) -> dict[str, Any]:
    """The checked values of the declared fields in ``stored``, which must lack none."""
    stored = Value(State).restore(stored, owner, sizes)
    values = {}
    for name, field in fields.items():
        if name in stored:
            values[name] = field.restore(stored[name], f"{owner}.{name}", sizes)
        elif not isinstance(field, Maybe):
            raise ValueError(f"{owner}.{name} is missing")
    return values
