"""What sets each group of rows apart, in the user's own columns, units and words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from beltrami.diagnostics.rows.explain import explain
from beltrami.report.user_columns import Columns
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample
from beltrami.tables.encoders.components import texts_of, weighed_words

# A column sets a group apart if its AUC is this far from a half, as in the page's selections.
_NOTABLE = 0.15
# The texts that words are counted in: hundreds for each group.
_TEXTS = 20_000
# A word names a group only if it is this many times as common there as elsewhere.
_COMMONER = 3
# And only if this many standard errors lie between the two, since thousands of words are tried.
_SURE = 4


@dataclass(frozen=True)
class Trait:
    """A column that sets a group apart.

    ``inside`` and ``outside`` are its medians, or the shares of rows that have its ``value``.
    """

    column: str
    auc: float
    inside: float
    outside: float
    value: str | None = None


def traits_of(columns: Columns, groups: Array, most: int, seed: int) -> list[list[Trait]]:
    """For each group from 0 on, its strongest features. Rows marked −1 are only part of the rest."""
    found: list[list[Trait]] = [[] for _ in range(groups.max() + 1)]
    if not columns.are_measurements:
        return found
    original, categories = columns.original, columns.categories
    numeric = [j for j in range(original.shape[1]) if j not in categories]
    if numeric:
        numbers = original[:, numeric] if categories else original
        line: Any
        for line in explain(numbers, groups, n_columns=most, random_state=seed).itertuples():
            name = columns.feature_name(numeric[line.column])
            found[line.group].append(Trait(name, line.auc, line.median_in, line.median_out))
    for name in dict.fromkeys(name for name, _ in categories.values()):
        for group, trait in enumerate(_commonest(columns, name, groups)):
            found[group].append(trait)
    notable = ([t for t in traits if abs(t.auc - 0.5) >= _NOTABLE] for traits in found)
    return [sorted(traits, key=lambda t: -abs(t.auc - 0.5))[:most] for traits in notable]


def _counts_by_group(groups: Array, marks: Any) -> tuple[Any, Any]:
    """How many rows inside each group have each of the sparse ``marks``, and how many outside."""
    rows = np.flatnonzero(groups >= 0)
    members = sp.csr_array(
        (np.ones(len(rows)), (groups[rows], rows)), (groups.max() + 1, len(groups))
    )
    inside = (members @ marks).toarray()
    return inside, marks.sum(axis=0) - inside


def _commonest(columns: Columns, name: str, groups: Array) -> list[Trait]:
    """For each group, the value of a category that it has most beyond the other rows."""
    levels = columns.prepared.table.levels(name)
    codes, labels = levels.codes[columns.prepared.rows], list(levels.labels)
    if len(labels) == 1:  # The blanks beside a lone word are its second value.
        codes, labels = np.where(codes < 0, 1, codes), [*labels, "empty"]
    known = np.flatnonzero(codes >= 0)
    marks = sp.csr_array((np.ones(len(known)), (known, codes[known])), (len(codes), len(labels)))
    inside, outside = (
        c / c.sum(axis=1, keepdims=True).clip(1) for c in _counts_by_group(groups, marks)
    )
    return [
        Trait(name, (1 + here[j] - rest[j]) / 2, here[j], rest[j], labels[j])
        for here, rest, j in zip(inside, outside, np.argmax(inside - outside, axis=1), strict=True)
    ]


def naming_words(columns: Columns, groups: Array, most: int) -> list[list[str]]:
    """For each group from 0 on, the words of the table's free text that mark it best."""
    prepared = columns.prepared
    nothing: list[list[str]] = [[] for _ in range(groups.max() + 1)]
    names = [name for name, role in prepared.schema.roles.items() if role == "prose"]
    some = sample(len(groups), _TEXTS, seed=0)
    found = weighed_words(texts_of(prepared.table, names, prepared.rows[some])) if names else None
    if found is None:
        return nothing
    words, _, weights = found
    inside, outside = _counts_by_group(groups[some], (weights > 0).astype(float))
    sizes = np.bincount(groups[some] + 1, minlength=len(inside) + 1)[1:, None].clip(1)
    here, rest = inside / sizes, (outside + 1) / (len(some) - sizes + 1)
    sure = (here >= _COMMONER * rest) & (here - rest >= _SURE * np.sqrt(rest / sizes))
    # Each word's term in the divergence of the group's texts from the others.
    scores = np.where(sure & (inside > 2), here * np.log(np.maximum(here / rest, 1)), 0)
    named = [[words[j] for j in np.argsort(-row, kind="stable")[:most] if row[j]] for row in scores]
    return named + nothing[len(named) :]
