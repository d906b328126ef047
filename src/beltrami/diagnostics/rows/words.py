"""The words that mark each group's texts, in any language, and the texts that use them most."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from beltrami.diagnostics.rows.differences import commoner
from beltrami.diagnostics.rows.grouping import Grouping
from beltrami.diagnostics.rows.traits import Trait
from beltrami.runtime.arrays import Array, Sparse

# Texts that are read: a word in a tenth of a group of 300 is then seen 30 times.
_TEXTS = 5000
# The characters that are read of each: about an abstract, which tells the subject.
_CHARACTERS = 1000
# The words that are kept for a group, as topic models list them.
_WORDS = 10
# The typical texts that are kept for a group.
_EXAMPLES = 3
# A word must be this many times as common as elsewhere. Style alone moves "the" or "und" less.
_TIMES = 2
# A word is a form of another if it starts with all of it, and that has this many letters.
_STEM = 4

# Tags, entities and addresses, which are no words of the writer's. In RE2's syntax.
_MARKUP = r"(?:<|&lt;)/?[a-zA-Z][^<>]*?(?:>|&gt;)|&#?\w+;|https?://\S+"
# Marks are part of a word: they are the vowels of Indian scripts.
_BETWEEN_WORDS = r"[^\pL\pM\pN]+"
# Scripts without spaces. Runs of Chinese characters are cut into overlapping pairs, and those of
# Thai, Lao, Burmese and Khmer into fours. A run of katakana is a word.
_HAN, _SOUTHEAST_ASIAN = "\u3400-\u9fff", "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_RUNS = re.compile(f"([{_HAN}]+)|([{_SOUTHEAST_ASIAN}]+)|([\u30a0-\u30ff]+)")
#: For each group: its distinctive words, best first, and its typical texts.
Written: TypeAlias = list[tuple[list[Trait], list[str]]]


@dataclass(frozen=True)
class Texts:
    """A column of free text. ``at`` gives a str for each of some rows, with "" for a gap."""

    name: Any
    at: Callable[[Array], list[str]]


def _words_in(token: str) -> list[str]:
    """The words in a run of letters and digits. Numbers and single letters are none."""
    words = [token]
    if not token.isascii():
        words = []
        # Splitting gives other text, then each of the three kinds of run or None, and so on.
        for place, run in enumerate(_RUNS.split(unicodedata.normalize("NFKC", token))):
            if run:
                length = min(len(run), {1: 2, 2: 4}.get(place % 4, len(run)))
                words += [run[start : start + length] for start in range(len(run) - length + 1)]
    return [word for word in words if len(word) > 1 and not word[0].isdigit()]


def word_table(texts: Sequence[str]) -> tuple[list[str], Sparse]:
    """The words, each in its commonest spelling, and (texts, words) with 1 where one is used."""
    import pyarrow as pa
    import pyarrow.compute as pc

    starts = pa.array([text[:_CHARACTERS] for text in texts], pa.string())
    lists = pc.split_pattern_regex(pc.replace_substring_regex(starts, _MARKUP, " "), _BETWEEN_WORDS)
    encoded = lists.flatten().dictionary_encode()
    tokens, used = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    places: dict[str, int] = {}
    spellings: list[str] = []
    pairs = []
    for token in np.argsort(-np.bincount(used), kind="stable").tolist():
        for word in _words_in(tokens[token]):
            place = places.setdefault(word.casefold(), len(places))
            if place == len(spellings):
                spellings.append(word)
            pairs.append((token, place))
    ends = tuple(np.array(pairs, int).reshape(-1, 2).T)
    words_of_token = sp.csr_array((np.ones(len(pairs)), ends), (len(tokens), len(places)))
    shape = len(texts), len(tokens)
    tokens_of_text = sp.csr_array((np.ones(len(used)), used, lists.offsets.to_numpy()), shape)
    return spellings, (tokens_of_text @ words_of_token).sign()


def word_traits(texts: Texts, groupings: Sequence[Grouping], seed: int) -> list[Written]:
    """For each of several groupings of the same rows. Their samples overlap, and are read once."""
    samples = [grouping.sample(_TEXTS, seed) for grouping in groupings]
    read = np.unique(np.concatenate([rows for rows, _ in samples]))
    cells = np.array(texts.at(read), object)
    words, has = word_table(cells.tolist())
    among = [(np.searchsorted(read, rows), grouping) for rows, grouping in samples]
    return [_written(texts.name, cells[at], words, has[at], grouping) for at, grouping in among]


def _written(name: Any, cells: Array, words: list[str], has: Sparse, grouping: Grouping) -> Written:
    """``words`` and ``has`` are the ``word_table`` of the ``cells``.

    A word that a share p of the group's texts use, and q of the others, scores (p − q) log(p / q),
    its term in Jeffreys' divergence. That is near 0 for the words that every text needs, in any
    language. A typical text has the highest sum of scores, over the root of its count of words.
    """
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    lengths, n_used = np.diff(has.indptr), np.count_nonzero(np.bincount(has.indices))
    found = commoner(has, np.flatnonzero(lengths), grouping, int(n_used))
    # One text more on each side keeps the score of a word that is absent elsewhere finite.
    floor = 1 / len(cells)
    ratios = (found.inside + floor) / (found.outside + floor)
    scores = (found.inside - found.outside) * np.log(ratios)
    telling = np.array([words[j].lower() not in ENGLISH_STOP_WORDS for j in found.value], bool)
    telling &= found.inside >= _TIMES * found.outside

    described = []
    for group in range(grouping.n_groups):
        own = np.flatnonzero(telling & (found.group == group))
        traits: list[Trait] = []
        for at in own[np.argsort(-scores[own], kind="stable")]:
            word, inside, outside = words[found.value[at]], found.inside[at], found.outside[at]
            if not any(_are_forms(word, trait.value) for trait in traits):
                auc = (1 + inside - outside) / 2
                traits.append(Trait("word", name, word, auc, inside, outside))
            if len(traits) == _WORDS:
                break
        members = np.flatnonzero((grouping.codes == group) & (lengths > 0))
        fit = has[members][:, found.value[own]] @ scores[own] / np.sqrt(lengths[members])
        typical = members[np.argsort(-fit, kind="stable")][: np.count_nonzero(fit)]
        described.append((traits, list(dict.fromkeys(cells[typical]))[:_EXAMPLES]))
    return described


def _are_forms(first: str, second: str) -> bool:
    """Whether one word is the other with an ending, as "prices" and "Iraqi" are."""
    short, long = sorted((first.casefold(), second.casefold()), key=len)
    return len(short) >= _STEM and long.startswith(short)
