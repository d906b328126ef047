"""The levels of groups in the page: names for all, and cards for those that can be coloured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from beltrami.diagnostics.rows.portraits import Portrait
from beltrami.report.cluster_cards import Card, cluster_cards
from beltrami.report.group_portraits import group_portraits, level_portraits
from beltrami.report.packing import Packed, pack_array, pack_json
from beltrami.report.palettes import MOST_CATEGORIES
from beltrami.report.section import Study
from beltrami.runtime.arrays import Array

# The finest level that is named on a zoomed map.
_MOST_NAMED = 256
# Groups with fewer rows than this, on average, have few traits that are more than chance.
_FEWEST_ROWS = 20
# The rows that describe each level but the chosen one: twice that many for each of the finest.
_ROWS_A_LEVEL = 2 * _FEWEST_ROWS * _MOST_NAMED


@dataclass(frozen=True)
class Level:
    """``labels`` has one for each row, and ``names`` one for each group. The largest have cards."""

    labels: Array
    names: list[str]
    cards: list[Card] | None


def described(study: Study, labels: Array, names: list[str] | None = None) -> Level:
    """A level with its cards, and with the user's own ``names`` if there are any."""
    return _with_cards(study, labels, group_portraits(study.columns, labels, study.seed), names)


def _with_cards(
    study: Study, labels: Array, portraits: list[Portrait], names: list[str] | None = None
) -> Level:
    names = names or [one.name for one in portraits]
    return Level(labels, names, cluster_cards(study, labels, portraits[:MOST_CATEGORIES], names))


def other_levels(study: Study, tree: Sequence[Array], chosen: int) -> list[Level]:
    """The levels of a tree that are worth showing, beside the one with ``chosen`` groups."""
    most = min(_MOST_NAMED, len(study.columns.prepared.rows) / _FEWEST_ROWS)
    shown = [labels for labels in tree if (count := labels.max() + 1) != chosen and count <= most]
    levels, portraits = [], level_portraits(study.columns, shown, study.seed, _ROWS_A_LEVEL)
    for labels, found in zip(shown, portraits, strict=True):
        if len(found) <= MOST_CATEGORIES:
            levels.append(_with_cards(study, labels, found))
        else:
            levels.append(Level(labels, [one.name for one in found], None))
    return levels


def pack_levels(levels: list[Level], chosen: Level | None, drawn: Array) -> Packed:
    """The levels from coarse to fine, for ``groups.js``.

    Rows that are together at every level form a cell. The page has each row's cell, and each cell's
    group at each level.
    """
    levels = sorted([*levels, chosen] if chosen else levels, key=lambda level: len(level.names))
    cells = np.zeros(len(drawn), np.int64)
    for level in levels:
        pairs = cells * len(level.names) + level.labels[drawn]
        cells = pd.factorize(pairs)[0]
    members = np.empty(cells.max() + 1, int)
    members[cells] = drawn
    listed = [
        {
            "names": level.names,
            "ofCell": level.labels[members].tolist(),
            "cards": level.cards and [card.for_page() for card in level.cards],
        }
        for level in levels
    ]
    return {
        "cells": pack_array(cells.astype(np.int32)),
        "levels": pack_json(listed),
        "chosen": next((at for at, level in enumerate(levels) if level is chosen), -1),
    }
