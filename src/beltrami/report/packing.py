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


def pack_array(values: Array) -> Packed:
    """All first bytes, then all second bytes and so on, since like bytes compress together."""
    kind = next((name for name in _TYPES if np.can_cast(values.dtype, name)), "float64")
    flat = np.ascontiguousarray(values, np.dtype(kind).newbyteorder("<")).reshape(-1, 1)
    return {
        "type": flat.dtype.name,
        "bytes": _deflated(flat.view(np.uint8).T.tobytes(), zlib.Z_RLE),
    }


def pack_texts(texts: list[str]) -> Packed:
    content = json.dumps(texts, ensure_ascii=False, separators=(",", ":")).encode()
    return {"type": "json", "bytes": _deflated(content, zlib.Z_DEFAULT_STRATEGY)}


def pack_bytes(values: Array, low: float, high: float) -> Packed:
    """Values that are only ever shown as colours: 256 steps from ``low`` to ``high``."""
    steps = np.rint((np.clip(values, low, high) - low) * (255 / (high - low)))
    return pack_array(steps.astype(np.uint8)) | {"range": [low, high]}


def size_of(value: Any) -> int:
    """The bytes that a value takes in the page."""
    return len(json.dumps(value))
