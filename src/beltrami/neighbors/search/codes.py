"""Vectors in one byte an axis: the offset from an origin, in steps that its largest entry sets.

Beside each code are its ``scales``: the step, and the squared length of the decoded offset. With
those, a product of two codes gives the distance between the decoded vectors, whose error shrinks
with the distance itself.
"""

import numpy as np

from beltrami.runtime.arrays import Array, aligned_empty
from beltrami.runtime.compilation import inline_borrowing, kernel
from beltrami.runtime.simd.quads import ROW_STEP

#: The code of an offset's largest entry.
PEAK = 127


@inline_borrowing
def encode_one(
    vectors: Array, i: int, origins: Array, origin: int, out: Array, line: int
) -> tuple[float, float, int]:
    """Code ``vectors[i] − origins[origin]`` in ``out[line]``; return its scales and its sum."""
    # Floats that are not negative are in the order of their bits, whose maximum runs on vectors.
    bits = np.int32(0)
    for axis in range(vectors.shape[1]):
        bits = max(bits, np.float32(abs(vectors[i, axis] - origins[origin, axis])).view(np.int32))
    peak = max(np.int32(bits).view(np.float32), np.float32(1e-30))
    scale, step = np.float32(PEAK) / peak, peak / np.float32(PEAK)
    total, squares = np.int32(0), np.int32(0)
    for axis in range(vectors.shape[1]):
        value = np.int32(np.rint((vectors[i, axis] - origins[origin, axis]) * scale))
        out[line, axis] = value
        # Without the casts Numba widens to 64 bits, which halves the values in a vector.
        total, squares = np.int32(total + value), np.int32(squares + value * value)
    return step, step * step * np.float32(squares), total  # type: ignore[return-value]


@kernel
def _encode(vectors: Array, origins: Array, labels: Array, codes: Array, scales: Array) -> None:
    for i in range(len(vectors)):
        scales[i, 0], scales[i, 1], _ = encode_one(vectors, i, origins, labels[i], codes, i)


def encode(vectors: Array, origins: Array, labels: Array, width: int) -> tuple[Array, Array]:
    """The codes of ``vectors − origins[labels]``, padded with zeros to ``width``, and scales."""
    codes = aligned_empty((len(vectors), width), np.int8)
    codes[:, vectors.shape[1] :] = 0
    scales = np.empty((len(vectors), 2), np.float32)
    _encode(vectors, origins, labels, codes, scales)
    return codes, scales


def from_zero(vectors: Array, multiple: int = ROW_STEP) -> tuple[Array, Array]:
    """The codes of the ``vectors`` themselves, padded to a ``multiple`` of bytes, and scales."""
    n, width = vectors.shape
    origin, labels = np.zeros((1, width), np.float32), np.zeros(n, np.int32)
    return encode(vectors, origin, labels, width + -width % multiple)


@kernel
def _sums(codes: Array, about: Array) -> None:
    for i in range(len(codes)):
        total = np.int32(0)
        for axis in range(codes.shape[1]):
            total = np.int32(total + codes[i, axis])
        about[i, 2] = total


def query_scales(codes: Array, scales: Array) -> Array:
    """Each code's step, square, sum and a limit of zero, as ``coded_distances`` takes them."""
    about = np.zeros((len(codes), 4), np.float32)
    about[:, :2] = scales
    _sums(codes, about)
    return about
