"""A column as the thing to be learned: its classes or numbers, and which rows lack one."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from beltrami.runtime.arrays import Array
from beltrami.runtime.errors import option
from beltrami.runtime.wording import counted, listing
from beltrami.tables.levels import gap_words
from beltrami.tables.notation import spelling
from beltrami.tables.preparation import Prepared
from beltrami.tables.rules.vocabulary import names_classes
from beltrami.tables.table import Table

# Whole numbers with more different values than this are quantities, unless named like classes.
_FEW = 20


@dataclass(frozen=True)
class Target:
    """The target at the rows of ``Prepared.X``.

    For classes, ``y`` holds positions in ``classes``, and −1 for unknown. For numbers,
    ``classes`` is None and unknown is NaN.
    """

    y: Array
    classes: Array | None
    notes: list[str]

    @property
    def known(self) -> Array:
        known: Array = ~np.isnan(self.y) if self.classes is None else self.y >= 0
        return known

    def spelled(self, y: Array) -> Array:
        """Answers in the form of the column's own cells: numbers, whole numbers or text."""
        if self.classes is None:
            return y
        whole = all(re.fullmatch(r"0|-?[1-9]\d{0,14}", name, re.ASCII) for name in self.classes)
        return np.asarray((self.classes.astype(np.int64) if whole else self.classes)[y])


def read_target(prepared: Prepared, name: str, kind: str = "auto") -> Target:
    """Read the column ``name`` as "classes", as "numbers", or as whichever it looks like."""
    table, rows = prepared.table, prepared.rows
    cells = pa.array(table.labels(name)[rows], pa.string()).dictionary_encode()
    labels, codes = cells.dictionary.to_pylist(), cells.indices.to_numpy()
    # A labelled column of numbers may have had its type hidden, as in a pandas categorical.
    as_text = Table(table.name, {name: cells.dictionary}, decimal=table.decimal)
    read = table.numbers[name]
    values = np.full(len(labels), np.nan)
    values[codes] = read.values[rows]
    if read.form == "other":
        values = as_text.numbers[name].values.astype(float)
    unknown = _unknown(labels, values, table.missing)
    reason = ""
    if kind == "auto":
        plain = read.form == "number" and read.are_the_rule
        counts = np.bincount(codes)[~unknown]
        kind = "numbers" if plain and _are_quantities(values[~unknown], counts, name) else "classes"
        reason = f" (--kind {'classes' if kind == 'numbers' else 'numbers'})" if plain else ""
    if kind == "numbers":
        y = values[codes] if read.form == "other" else table.measured(name, rows)
        given = counted(int(np.sum(~np.isnan(y))), "row")
        return Target(y.astype(float), None, [f"{name!r} gives numbers for {given}{reason}."])
    if read.form == "code":  # 007 is not 7.
        values[:] = np.nan
    classes, class_of = _classes(labels, np.bincount(codes), values, unknown)
    y = class_of[codes]
    notes = [
        f"{name!r} gives {len(classes):,} class{'' if len(classes) == 1 else 'es'} for "
        f"{counted(int(np.sum(y >= 0)), 'row')}: {listing(classes)}{reason}."
    ]
    if spelled := [label for label, gap in zip(labels, unknown, strict=True) if gap and label]:
        notes.append(f"Took {listing(spelled)} in {name!r} to mean unknown.")
    if slips := [a for a, k in zip(labels, class_of, strict=True) if k >= 0 and a != classes[k]]:
        notes.append(f"Took {listing(slips)} in {name!r} for other spellings of those classes.")
    return Target(y, classes, notes)


def read_classes(prepared: Prepared, name: str) -> Target:
    """Read a column that has to hold classes, of which two at least are given."""
    target = read_target(prepared, name, "classes")
    n_classes, n_known = int(target.y.max()) + 1, int(target.known.sum())
    if n_classes < 2:
        raise ValueError(
            f"{option('target')} needs two classes or more, and {name!r} has {n_classes}."
        )
    if n_classes > max(_FEW, n_known / 2):
        raise ValueError(
            f"{option('target')} needs classes, and {name!r} has {n_classes:,} different values in "
            f"{n_known:,} rows. Group them into a few."
        )
    return target


def read_weights(prepared: Prepared, name: str) -> Array:
    """A weight, zero or more, for each row of ``prepared.X``."""
    table, rows = prepared.table, prepared.rows
    weights = table.measured(name, rows).astype(float)
    for row in rows[~(weights >= 0)][:1]:
        raise ValueError(f"{table.cell(name, row)} is not a weight. Give a number, 0 or more.")
    return weights


def _unknown(labels: list[str], values: Array, missing: tuple[str, ...]) -> Array:
    """Which labels mean "unknown".

    None and NA can be classes, of pain or of country, where empty cells mark the unknowns. Among
    numbers, so is −1 where anything else marks them, or beside other negative numbers or 1 alone.
    """
    marks = gap_words(labels) if "" in labels else gap_words(labels) | {"none", "na"}
    marks |= {"unknown", "unlabeled", "unlabelled", *missing}
    unknown = np.array([label.lower() in marks for label in labels])
    numbers = values[~unknown & (values != -1)]
    signed = unknown.any() or np.any(numbers < 0) or set(numbers) == {1}
    return unknown if signed and np.isfinite(numbers).all() else unknown | (values == -1)


def _are_quantities(values: Array, counts: Array, name: str) -> bool:
    """Class codes are whole, and either repeat often or run from 0 or 1 with few gaps."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) <= 2:
        return bool(np.any(distinct % 1 != 0))
    if not np.all(distinct == np.rint(distinct)):
        return True
    repeated = counts.sum() >= 3 * len(distinct)
    numbered = -1 <= distinct[0] <= 1 and distinct[-1] - distinct[0] < 1.5 * len(distinct)
    if names_classes(name) or name == "y":
        return not (numbered or (repeated and len(distinct) <= _FEW))
    return not (len(distinct) <= _FEW and (numbered or repeated))


def _classes(
    labels: list[str], counts: Array, values: Array, unknown: Array
) -> tuple[Array, Array]:
    """The classes in order, each in its commonest spelling, and each label's class."""

    def key(j: int) -> tuple[float, str]:
        if abs(values[j]) < 2**53:  # 1 and 1.0 are one class, but sections 1.1 and 1.10 are two.
            return float(values[j]), "" if values[j] % 1 == 0 else labels[j]
        return np.inf, spelling(labels[j])

    keys = {j: key(j) for j in np.argsort(-counts, kind="stable")[::-1] if not unknown[j]}
    commonest = {each: labels[j] for j, each in keys.items()}
    position = {each: i for i, each in enumerate(sorted(commonest))}
    class_of = [position[keys[j]] if j in keys else -1 for j in range(len(labels))]
    return np.array([commonest[each] for each in position], object), np.array(class_of)
