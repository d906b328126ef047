"""Places on the unit sphere: how the plane is wrapped around it, and charts of it."""

import numpy as np

from beltrami.runtime.arrays import Array

# Centring converges linearly, and this many steps leave nothing that could be seen.
_CENTRING_STEPS = 100
# The centre of mass is near enough to the origin at this distance.
_CENTRED = 1e-6


def centred(places: Array) -> Array:
    """Complex places about their median, with half of them inside the unit circle."""
    z = places - complex(np.median(places.real), np.median(places.imag))
    return np.asarray(z / np.median(np.abs(z)))


def wrapped(places: Array, areas: Array) -> Array:
    """(n, 3) complex ``places`` on the sphere, with the centre of their ``areas`` at the origin.

    A stereographic projection and then Möbius maps, all conformal (Baden, Crane and Kazhdan, 2018).
    """
    z = centred(places)
    squares = np.abs(z) ** 2
    points = np.column_stack([2 * z.real, 2 * z.imag, 1 - squares]) / (1 + squares[:, None])
    for _ in range(_CENTRING_STEPS):
        shift = areas @ points / (2 * areas.sum())
        if np.linalg.norm(shift) < _CENTRED:
            break
        away = points - shift
        points = (1 - shift @ shift) * away / np.sum(away**2, axis=1, keepdims=True) - shift
    return normalized(points)


def normalized(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def frames(points: Array) -> Array:
    """(n, 3) e₁ + i e₂ for a tangent frame at each point, anticlockwise from outside.

    A vector v then has the complex coordinate frame · v.
    """
    first = normalized(np.cross(points, np.eye(3)[np.abs(points).argmin(axis=1)]))
    return np.asarray(first + 1j * np.cross(normalized(points), first))
