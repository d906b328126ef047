"""A column of categories as a feature for each."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import ClassVar

import numpy as np

from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import scrambled
from beltrami.tables.levels import FLAG, TRUTHS, key_of
from beltrami.tables.notation import MISSING
from beltrami.tables.table import Table, at_rows

#: The most features that one column becomes. It leaves room for the states of a country.
MOST_LEVELS = 64
# A column with more values keeps a feature for this many, and the rarer ones share the rest.
_KEPT = 32
# The squared distance between the two values of a standardised column that has each equally often.
_WIDEST = 4.0
_GAP, _UNSEEN = -1, -2


@dataclass(frozen=True)
class Category:
    """One-hot features, which are 0 or ``step``. Two values need only one feature.

    Each of the ``rare`` values is a pattern of signs, taken from its checksum, in features that
    they share. It is as long as a one-hot row, and nearly at right angles to the other patterns.
    A value that was never seen lies equally far from all.

    Attributes:
        keys: The values with a feature of their own, as ``Levels`` keys them. "" is a blank cell.
        labels: The same as the table spelt them.
        rare: The checksums of the other values, in order.
    """

    _saved: ClassVar[saved.Fields] = {
        "name": saved.TEXT,
        "keys": saved.Several(saved.TEXT),
        "labels": saved.Several(saved.TEXT),
        "rare": saved.Integers("rare"),
        "step": saved.POSITIVE,
    }

    name: str
    keys: tuple[str, ...]
    labels: tuple[str, ...]
    rare: Array
    step: float = 1.0

    @classmethod
    def of(cls, table: Table, name: str, rows: Array) -> "Category":
        levels, rare = table.levels(name), np.empty(0, np.int64)
        counts = levels.counts(rows)
        keys, labels = (tuple(compress(each, counts)) for each in (levels.keys, levels.labels))
        counts = counts[counts > 0]
        if len(keys) == 1 and counts[0] < len(rows):  # A box that is ticked or blank.
            return cls(name, ("", *keys), ("", *labels), rare)
        if len(keys) > MOST_LEVELS:
            order = np.argsort(-counts, kind="stable")
            rare = np.unique([_checksum(keys[j]) for j in order[_KEPT:]])
            keys, labels = (tuple(each[j] for j in order[:_KEPT]) for each in (keys, labels))
        return cls(name, keys, labels, rare)

    def standardised(self, codes: Array) -> "Category":
        """This encoder with a total variance of 1, as a measurement has.

        That would put the rows of a rare value far from all others, so two values are never
        further apart than those of an even flag.
        """
        counts = np.bincount(codes[codes >= 0])
        shares = counts / counts.sum()
        # The variance is half the mean squared distance between two rows.
        squared = 2 / max(1 - shares @ shares, 2 / _WIDEST)
        return replace(self, step=float(np.sqrt(squared if self._is_pair else squared / 2)))

    @property
    def _is_pair(self) -> bool:
        return len(self.keys) == 2

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def feature_names(self) -> list[str]:
        shared = MOST_LEVELS - _KEPT if len(self.rare) else 0
        return [*self.original_names, *(f"{self.name}[{j}]" for j in range(shared))]

    @property
    def original_names(self) -> list[str]:
        if self.keys == FLAG:
            return [self.name]
        return [f"{self.name}: {label}" for label in self.labels[self._is_pair :]]

    def read(self, table: Table, names: list[str], rows: Array) -> Array:
        """Each row's position among ``keys`` and then ``rare``.

        Each cell is judged by the fitted values alone. Its own column would not do: whether None
        is a gap there, or N means no, depends on the other rows.
        """
        levels = table.levels(names[0])
        position = {key: j for j, key in enumerate(self.keys) if key}
        rare = {checksum: j for j, checksum in enumerate(self.rare.tolist(), len(self.keys))}
        answers = {label.lower() for label in self.labels if label}
        answers |= {word for word in MISSING if _checksum(word) in rare}
        gaps = (MISSING - answers) | set(table.missing)
        is_flag = set(position) <= set(FLAG)

        def code(cell: str) -> int:
            if cell.lower() in gaps:
                return 0 if "" in self.keys else _GAP
            key = key_of(cell)
            key = TRUTHS.get(key.lower(), key) if is_flag else key
            return position[key] if key in position else rare.get(_checksum(key), _UNSEEN)

        codes = np.array(list(map(code, levels.cells)), np.int32)
        return np.asarray(codes.take(at_rows(levels.cell_of_row, rows)))

    def absent(self, values: Array) -> Array:
        return np.asarray(values == _GAP)

    def unseen(self, values: Array) -> Array:
        return np.asarray(values == _UNSEEN)

    def encode(self, values: Array) -> Array:
        return self._features.take(values, axis=0)

    @cached_property
    def _features(self) -> Array:
        """A row for each code. The last two are for an unseen value and for a gap."""
        if self._is_pair:
            return np.asarray(self.step * np.array([[0], [1], [0.5], [0.5]]))
        k, width = len(self.keys), len(self.feature_names)
        features = np.zeros((k + len(self.rare) + 2, width))
        features[:k, :k] = np.eye(k)
        if len(self.rare):
            bits = scrambled(self.rare)[:, None] >> np.arange(width - k, dtype=np.uint64) & 1
            features[k:-2, k:] = (2.0 * bits - 1) / np.sqrt(width - k)
        return np.asarray(self.step * features)

    def draw(self, mean: Array, spread: Array, uniform: Array) -> Array:
        shares, k = mean / self.step, len(self.keys)
        if self._is_pair:
            return np.asarray(uniform[:, 0] < shares[:, 0], np.int32)
        codes = np.sum(np.cumsum(shares[:, :k], axis=1) < uniform[:, :1], axis=1)
        beyond = k + uniform[:, -1] * len(self.rare) if len(self.rare) else k - 1
        return np.where(codes < k, codes, beyond).astype(np.int32)

    def original(self, values: Array) -> Array:
        ones = values[:, None] == np.arange(self._is_pair, len(self.keys))
        return np.where(self.absent(values)[:, None], np.float32("nan"), ones)

    def describe(self) -> str:
        count = len(self.keys) + len(self.rare)
        return f"{count:,} values, {'the rarer ones hashed' if len(self.rare) else 'one-hot'}"


def _checksum(key: str) -> int:
    return zlib.crc32(key.encode())
