"""The portraits of a DataFrame's groups, as the table that ``explain(summary=True)`` returns."""

from typing import Any

import numpy as np
import pandas as pd

from beltrami.diagnostics.rows.grouping import Grouping
from beltrami.diagnostics.rows.portraits import Evidence, Portrait, portraits
from beltrami.diagnostics.rows.traits import Category, Numbers
from beltrami.diagnostics.rows.words import Texts, word_traits

# Beside text, a block of more numbers than this is taken for an embedding of it. The smallest
# word vectors in common use have 50.
_EMBEDDING = 48
_COLUMNS = ["group", "name", "kind", "column", "value", "here", "elsewhere", "auc", "carried"]


def frame_portraits(
    numbers: Numbers, others: Any, carried: Any, grouping: Grouping, seed: int
) -> list[Portrait]:
    """``others`` and ``carried`` are DataFrames: the data's other columns, and the carried ones."""
    features, own_texts = _evidence(others)
    beside, carried_texts = _evidence(carried)
    written = None
    if texts := [*own_texts, *carried_texts]:
        cells = [column.astype(object).where(column.notna(), "").map(str) for column in texts]
        joined = np.array([" ".join(row).strip() for row in zip(*cells, strict=True)], object)
        name = ", ".join(str(column.name) for column in texts)
        [written] = word_traits(Texts(name, lambda rows: list(joined[rows])), [grouping], seed)
    width = numbers.matrix.shape[1]
    anonymous = width > 0 and not isinstance(numbers.name_of(0), str)
    embedded = written is not None and width > _EMBEDDING
    features = Evidence(None if embedded else numbers, features.categories)
    anonymous |= embedded
    return portraits(grouping, features, beside, written, anonymous=anonymous, seed=seed)


def _evidence(frame: Any) -> tuple[Evidence, list[Any]]:
    """A frame's numbers and categories, and its columns of text, whose cells seldom repeat."""
    numeric, categories, texts = [], [], []
    for name, column in frame.items():
        if column.dtype.kind in "iuf" and column.nunique() > 2:
            numeric.append(column)
        elif all(map(pd.api.types.is_scalar, column.dropna()[:1])):
            codes, values = pd.factorize(column.where(column.astype(str).str.strip() != ""))
            if 2 * len(values) <= np.sum(codes >= 0):
                categories.append(Category(name, values.tolist(), codes))
            elif pd.api.types.infer_dtype(values) == "string":
                texts.append(column)
    if not numeric:
        return Evidence(None, categories), texts
    matrix = np.column_stack([column.to_numpy(float, na_value=np.nan) for column in numeric])
    return Evidence(Numbers(matrix, lambda j: numeric[j].name), categories), texts


def summary_table(found: list[Portrait], classes: Any, n_columns: int | None) -> Any:
    """A row for each trait and typical text. A group without any has one row, of no ``kind``."""
    lines: list[tuple[Any, ...]] = []
    for group, portrait in zip(classes, found, strict=True):
        traits = [(trait, False) for trait in portrait.features[:n_columns]]
        traits += [(trait, True) for trait in portrait.carried]
        traits += [(trait, False) for trait in portrait.words]
        own: list[tuple[Any, ...]] = [
            (one.kind, one.column, one.value, one.inside, one.outside, one.auc, carried)
            for one, carried in traits
        ]
        blank = np.nan, np.nan, np.nan, False
        own += [("example", portrait.words[0].column, text, *blank) for text in portrait.examples]
        name = portrait.name or f"group {group}"
        lines += [(group, name, *line) for line in own or [(None, None, None, *blank)]]
    table = pd.DataFrame(lines, columns=_COLUMNS, dtype=object)
    kinds = {"group": classes.dtype, "carried": bool}
    return table.astype(kinds | dict.fromkeys(["here", "elsewhere", "auc"], float))
