"""Arrays and lists as compressed text, which ``unpack.js`` reads back."""

import base64
import json
import zlib
from typing import Any

import numpy as np

from beltrami.runtime.arrays import Array

Packed = dict[str, Any]

# Higher levels take several times as long to save a few percent.
_LEVEL = 3
_TYPES = ("uint8", "uint16", "int32", "float32")


def _deflated(content: bytes, strategy: int) -> str:
    stream = zlib.compressobj(_LEVEL, strategy=strategy)
    return base64.b64encode(stream.compress(content) + stream.flush()).decode()


def pack_array(values: Array, as_steps: bool = False) -> Packed:
    """All first bytes, then all second bytes and so on, since like bytes compress together.

    ``as_steps`` stores 32-bit integers as their differences, which suits those that count up.
    """
    if as_steps:
        return pack_array(np.diff(values, prepend=np.int32(0))) | {"steps": True}
    kind = next((name for name in _TYPES if np.can_cast(values.dtype, name)), "float64")
    flat = np.ascontiguousarray(values, np.dtype(kind).newbyteorder("<")).reshape(-1, 1)
    return {
        "type": flat.dtype.name,
        "bytes": _deflated(flat.view(np.uint8).T.tobytes(), zlib.Z_RLE),
    }


def pack_json(value: Any) -> Packed:
    content = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return {"type": "json", "bytes": _deflated(content.encode(), zlib.Z_DEFAULT_STRATEGY)}


def pack_rounded(values: Array, low: float, high: float, step: float) -> Packed:
    """Values that are shown only roughly, as ``codes`` into a few ``values`` from low to high."""
    codes = np.rint((np.clip(values, low, high) - low) / step).astype(np.uint8)
    rounded = np.linspace(low, high, round((high - low) / step) + 1)
    return {"codes": pack_array(codes), "values": rounded.tolist()}


def size_of(value: Any) -> int:
    """About the bytes that a value takes in the page."""
    if isinstance(value, dict):
        return sum(len(key) + 4 + size_of(part) for key, part in value.items()) + 1
    if isinstance(value, list):
        return sum(size_of(part) + 1 for part in value) + 1
    # Base 64 needs no escapes, and to look for any in it takes long.
    return len(value) + 2 if isinstance(value, str) else len(json.dumps(value))
