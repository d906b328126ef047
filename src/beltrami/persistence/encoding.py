"""Objects as JSON and arrays, and back, without running any code that a file could choose.

Numbers, text and None stand for themselves in the JSON, and a JSON list is a tuple. Everything
else is ``{"ref": i}``, an entry in a list of objects, so that what is shared is stored once.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from beltrami.persistence import version1
from beltrami.persistence.models import Record, is_model, model_of, record_of
from beltrami.runtime.arrays import Array
from beltrami.runtime.storable import State

_SPARSE = {
    f"{layout}_{kind}": getattr(scipy.sparse, f"{layout}_{kind}")
    for layout in ("csr", "csc", "coo")
    for kind in ("array", "matrix")
}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class Encoder:
    """Collects ``objects``, which JSON can hold, and the ``arrays`` that they refer to."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: list[Array] = []
        # Holding on to each object keeps its id from being given to another.
        self._seen: dict[int, tuple[int, Any]] = {}

    def encode(self, value: Any, where: str) -> Any:
        """``where`` names the value in errors."""
        if value is None or type(value) in (bool, int, str):
            return value
        if type(value) is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if isinstance(value, np.generic) and value.dtype.kind in "biufU" and value.itemsize != 16:
            return {"scalar": value.dtype.str, "value": self.encode(value.item(), where)}
        if type(value) is tuple:
            return [self.encode(item, where) for item in value]
        if id(value) not in self._seen:
            index = len(self.objects)
            self._seen[id(value)] = index, value
            self.objects.append({})
            self.objects[index] = self._describe(value, where)
        return {"ref": self._seen[id(value)][0]}

    def _describe(self, value: Any, where: str) -> dict[str, Any]:
        def entry(kind: str, **parts: Any) -> dict[str, Any]:
            return {"kind": kind} | {key: self.encode(part, where) for key, part in parts.items()}

        def each(values: dict[str, Any]) -> dict[str, Any]:
            return {key: self.encode(part, f"{where}.{key}") for key, part in values.items()}

        name = type(value).__name__
        if isinstance(value, State):
            return {"kind": "part", "state": each(value)}
        if is_model(value):
            record = record_of(value)
            parts = {key: each(getattr(record, key)) for key in ("arguments", "state", "notes")}
            return {"kind": "model", "class": name} | parts
        if isinstance(value, np.ndarray) and value.dtype.hasobject:
            return entry("object array", shape=value.shape, items=tuple(value.ravel().tolist()))
        if isinstance(value, np.ndarray | np.generic):
            self.arrays.append(np.asarray(value))
            return entry("array", index=len(self.arrays) - 1, scalar=isinstance(value, np.generic))
        if scipy.sparse.issparse(value):
            value = value if name in _SPARSE else value.tocsr()
            where_to = value.coords if value.format == "coo" else (value.indices, value.indptr)
            name = type(value).__name__
            return entry("sparse", type=name, shape=value.shape, data=value.data, at=where_to)
        if type(value) is list:
            return entry("list", items=tuple(value))
        if type(value) is dict:
            return entry("dict", items=tuple(value.items()))
        if isinstance(value, np.random.RandomState):
            return entry("RandomState", state=value.get_state(legacy=False))
        if isinstance(value, np.random.Generator):
            return entry("Generator", state=value.bit_generator.state)
        if callable(value):
            raise ValueError(
                f"{where} is a callable, and a model file holds no code. Use a named choice in its "
                "place, or keep the model with pickle."
            )
        raise ValueError(f"{where} is a {name}, which a model file cannot hold.")


class Decoder:
    """The inverse of ``Encoder``. ``read_array(i)`` gives the i-th array."""

    def __init__(self, objects: list[Any], read_array: Callable[[int], Array]) -> None:
        self._objects, self._read_array = objects, read_array
        self._built: dict[int, Any] = {}

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(self.decode, value))
        if not isinstance(value, dict):
            return value
        if "float" in value:
            return float(value["float"])
        if "scalar" in value:
            return np.dtype(value["scalar"]).type(self.decode(value["value"]))
        index = value["ref"]
        if index not in self._built:
            self._built[index] = self._build(self._objects[index])
        return self._built[index]

    def _build(self, entry: dict[str, Any]) -> Any:
        def each(key: str) -> dict[str, Any]:
            return {name: self.decode(part) for name, part in entry[key].items()}

        match entry["kind"]:
            case "part":
                return State(each("state"))
            case "model":
                state = State(each("state"))
                return model_of(Record(entry["class"], each("arguments"), state, each("notes")))
            case "object":
                return version1.migrated(entry["class"], each("state"))
        parts = {key: self.decode(part) for key, part in entry.items()}
        match parts["kind"]:
            case "array":
                array = self._read_array(parts["index"])
                return array[()] if parts["scalar"] else array
            case "object array":
                return np.fromiter(parts["items"], object).reshape(parts["shape"])
            case "sparse":
                return _sparse(parts["type"], parts["shape"], parts["data"], parts["at"])
            case "list":
                return list(parts["items"])
            case "dict":
                return dict(parts["items"])
            case "RandomState":
                legacy = np.random.RandomState(_bit_generator(parts["state"]))
                legacy.set_state(parts["state"])
                return legacy
            case "Generator":
                return np.random.Generator(_bit_generator(parts["state"]))
        raise ValueError(f"unknown kind of object {parts['kind']!r}")


def _sparse(name: str, shape: tuple[int, int], data: Array, at: tuple[Array, Array]) -> Any:
    if name.startswith("coo"):
        return _SPARSE[name]((data, at), shape=shape)
    matrix = _SPARSE[name]((data, *at), shape=shape)
    # Compiled loops trust the indices. The check may sort and recast, so it gets its own copy.
    _SPARSE[name]((data, *at), shape=shape).check_format(full_check=True)
    # SciPy's own test of this skips a matrix without entries, and its differences can overflow.
    if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
        raise ValueError("a sparse matrix has a row that ends before it starts")
    return matrix


def _bit_generator(state: dict[str, Any]) -> Any:
    name = _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])]
    generator = getattr(np.random, name)(0)
    generator.state = state
    return generator
