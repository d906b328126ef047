"""The counts of pieces, loops and voids, and the words for them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from beltrami.diagnostics.shape.persistence import Cover
from beltrami.runtime.arrays import Array

#: The least strength of a sure loop and of a sure void: their lifetimes, in covering radii.
SURE = (3.0, 1.5)
#: The strength of a possible loop and void. On blobs, rolls and tables, chance seldom gave more.
POSSIBLE = (2.3, 1.0)
#: Only so many of the largest pieces are searched for loops and voids.
MOST_PIECES = 30
#: The doubt where several loops become one without the weakest links.
TOUCHING = "the loops may be parts of a longer one that passes close to itself"
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_FAMILIAR = {(1, 0): "like a ring", (0, 1): "like a sphere"}


@dataclass(frozen=True, repr=False)
class Topology:
    """The shape of the data, as far as bending and stretching cannot change it.

    Attributes:
        betti: The number of pieces, loops and voids. Only sure loops and voids are counted.
        possible: The same, with the doubtful ones.
        clear: Whether nothing is doubtful, and the rows are dense enough to have shown a loop.
        description: The finding in words.
        diagrams: For pieces, loops and voids, an (m, 2) array of the path lengths at which each
            is born and dies. A void that outlives the search dies where the search ends.
        strengths: Each of those lifetimes, in units of the sampling's resolution.
        features: Which of them ``betti`` counts.
        piece: (n,) the piece of each row, 0 being the largest; −1 for a row in no group.
        parts: The ``Topology`` of each group, by label, or else of each of several pieces.
        columns: The positions of the columns that have the loops and voids, if only a few do.
        orientable: Whether tangent frames agree all around; False if any piece has a twist, like
            a Möbius band's. None if that is unclear, or the data is no smooth manifold.
        surface: For one closed piece of two dimensions, its name: "sphere", "torus", "surface of
            genus 2", "projective plane", "klein bottle" or "surface with 3 cross-caps". Else None.
    """

    betti: tuple[int, int, int]
    possible: tuple[int, int, int]
    clear: bool
    description: str
    diagrams: list[Array]
    strengths: list[Array]
    features: list[Array]
    piece: Array
    parts: dict[Any, "Topology"] = field(default_factory=dict)
    columns: tuple[int, ...] = ()
    orientable: bool | None = None
    surface: str | None = None
    cover: Cover | None = None  # What ``circular_coordinates`` needs of one piece.

    def __repr__(self) -> str:
        lines = [f"{name}: {part.betti} {part.description}" for name, part in self.parts.items()]
        lines[MOST_PIECES:] = ["…"] * (len(lines) > MOST_PIECES)
        return "\n  ".join([f"Topology {self.betti}: {self.description}", *lines])


def _counted(count: int, noun: str) -> str:
    return f"{_NUMBERS[count] if count < 10 else f'{count:,}'} {noun}{'s' * (count != 1)}"


def described(
    diagrams: list[Array],
    strengths: list[Array],
    features: list[Array],
    piece: Array,
    doubt: str = "",
    parts: dict[Any, Topology] | None = None,
) -> Topology:
    """Count the ``features``, which are the sure ones, and put the result in words."""
    pieces, loops, voids = (int(mask.sum()) for mask in features)
    maybe = [int(np.sum(s >= least)) for s, least in zip(strengths[1:], POSSIBLE, strict=True)]
    nouns = "closed loop", "enclosed void"
    found = [_counted(n, noun) for n, noun in zip((loops, voids), nouns, strict=True) if n]
    text = _counted(pieces, "piece")
    if found:
        text += f" with {' and '.join(found)}"
        if pieces == 1 and maybe == [loops, voids] and (loops, voids) in _FAMILIAR:
            text += f", {_FAMILIAR[loops, voids]}"
    more = zip((maybe[0] - loops, maybe[1] - voids), (loops, voids), ("loop", "void"), strict=True)
    if weak := [_counted(n, f"{'further ' * bool(sure)}{noun}") for n, sure, noun in more if n]:
        doubt = f"{' and '.join(weak)} may be real or may be chance"
    if doubt:
        text += f"; {'the rest is' if found else 'loops and voids are'} unclear: {doubt}"
    elif not found:
        text += " with no loops or voids"
    betti, possible = (pieces, loops, voids), (pieces, maybe[0], maybe[1])
    return Topology(
        betti, possible, not doubt, text, diagrams, strengths, features, piece, parts or {}
    )


def with_orientation(found: Topology, orientable: bool | None, surface: str | None) -> Topology:
    """One piece with these two findings, which its description then tells."""
    text = found.description
    if surface and surface != "sphere":  # The counts alone have named a sphere.
        text += f", like a {surface.replace('klein', 'Klein')}"
    elif orientable is False:
        text = text.replace(_FAMILIAR[1, 0], "like a Möbius band")
    return replace(found, orientable=orientable, surface=surface, description=text)


def unsearched(piece: Array, count: int, doubt: str) -> Topology:
    diagrams = [np.tile([0, np.inf], (count, 1)), np.empty((0, 2)), np.empty((0, 2))]
    strengths = [np.full(count, np.inf), np.empty(0), np.empty(0)]
    return described(diagrams, strengths, [np.isinf(some) for some in strengths], piece, doubt)


def side_by_side(every: list[Topology], piece: Array, parts: dict[Any, Topology]) -> Topology:
    """The topology of separate things side by side."""
    diagrams = [np.concatenate([one.diagrams[j] for one in every]) for j in range(3)]
    strengths = [np.concatenate([one.strengths[j] for one in every]) for j in range(3)]
    features = [np.concatenate([one.features[j] for one in every]) for j in range(3)]
    unclear = sum(one.betti[0] for one in every if not one.clear)
    doubt = f"too little to go on in {_counted(unclear, 'piece')}" if unclear else ""
    found = described(diagrams, strengths, features, piece, doubt, parts)
    sides = {one.orientable for one in every}
    if False in sides:
        return replace(found, orientable=False)
    return replace(found, orientable=None if None in sides else True)


def with_holes_of(whole: Topology, part: Topology, columns: tuple[int, ...]) -> Topology:
    """The pieces of the ``whole`` data, with the loops and voids of some of its rows or columns."""
    diagrams = [whole.diagrams[0], *part.diagrams[1:]]
    strengths = [whole.strengths[0], *part.strengths[1:]]
    features = [whole.features[0], *part.features[1:]]
    doubt = "" if part.clear else "there is too little to go on"
    found = described(diagrams, strengths, features, whole.piece, doubt)
    if found.betti[0] == 1:
        found = with_orientation(found, part.orientable, part.surface)
    return replace(found, columns=columns)
