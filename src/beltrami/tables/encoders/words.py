"""Free text, by the words that rows share."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy.sparse as sp

from beltrami.formats.columns import as_array, as_text
from beltrami.neighbors.input.components import SAMPLE, component_names, leading_axes, with_data
from beltrami.runtime import storable as saved
from beltrami.runtime.arrays import Array, Sparse
from beltrami.runtime.errors import option
from beltrami.runtime.seeds import sample
from beltrami.tables.encoders.protocol import Encoded
from beltrami.tables.table import Table

# The commonest words that are kept.
_WORDS = 10_000
# The usual count of axes in latent semantic analysis (Deerwester et al., 1990).
_WORD_AXES = 100


@dataclass(frozen=True)
class Words:
    """Free text as TF-IDF, projected on its leading axes and scaled to length 1.

    Short texts share few words, and the projection lets related ones count (latent semantic
    analysis). A row with none of the ``words`` has no features.
    """

    _saved: ClassVar[saved.Fields] = {
        "names": saved.Several(saved.TEXT),
        "words": saved.Several(saved.TEXT),
        "rarity": saved.Numbers("words"),
        "axes": saved.Numbers("words", "axes"),
        "origin": saved.Numbers("axes"),
    }

    names: tuple[str, ...]
    words: tuple[str, ...]
    rarity: Array
    axes: Array
    origin: Array

    @classmethod
    def of(cls, table: Table, names: list[str], rows: Array) -> "Words":
        found = weighed_words(texts_of(table, names, rows[sample(len(rows), SAMPLE, seed=0)]))
        if found is None:
            raise ValueError(
                f"The texts in {names[0]!r} share no words, so nothing tells which are alike. "
                f"Give each row a vector, or name other features with {option('columns')}."
            )
        words, rarity, weights = found
        return cls(tuple(names), tuple(words), rarity, *leading_axes(weights, _WORD_AXES))

    @property
    def columns(self) -> list[str]:
        return list(self.names)

    @property
    def feature_names(self) -> list[str]:
        return component_names(self.axes)

    @property
    def original_names(self) -> list[str]:
        return list(self.words)

    @property
    def sources(self) -> tuple[list[str], Array]:
        return [", ".join(self.names)], np.zeros(self.axes.shape[1], int)

    def describe(self) -> dict[str, str]:
        done = f"TF-IDF of {len(self.words):,} words, {self.axes.shape[1]} principal components"
        return dict.fromkeys(self.names, done)

    def encode(self, table: Table, rows: Array) -> Encoded:
        weights = _tf_idf(self.original(table, rows, False), self.rarity)
        filled = np.diff(weights.indptr) > 0
        X = weights[filled] @ self.axes - self.origin
        X /= np.linalg.norm(X, axis=1, keepdims=True).clip(1e-12)
        return Encoded(X.astype(np.float32), rows[filled])

    def original(self, table: Table, rows: Array, estimates: bool) -> Sparse:
        """How often each row has each word."""
        from sklearn.feature_extraction.text import CountVectorizer

        texts = texts_of(table, table.require(self.names), rows)
        return sp.csr_array(CountVectorizer(vocabulary=self.words).transform(texts))

    def usage(self, table: Table, rows: Array) -> tuple[Array, Array]:
        """For each word, old or new: the share of fitted texts with it, and the count of these.

        For a word that was too rare to be kept, the share is an upper bound.
        """
        from sklearn.feature_extraction.text import CountVectorizer

        words_in = CountVectorizer(stop_words="english").build_analyzer()
        texts = texts_of(table, table.require(self.names), rows)
        counts = Counter(word for text in texts for word in dict.fromkeys(words_in(text)))
        shares = np.exp(1 - self.rarity)
        # A word is dropped for being in one text only, or else for lack of room.
        dropped = shares.min() / 2 if len(shares) < _WORDS else np.median(shares)
        old = dict.fromkeys(counts, dropped) | dict(zip(self.words, shares, strict=True))
        return np.array([*old.values()]), np.array([counts[word] for word in old])


def texts_of(table: Table, names: list[str], rows: Array) -> list[str]:
    cells = (as_array(as_text(table.columns[name].take(rows))) for name in names)
    return list(map(" ".join, zip(*cells, strict=True)))


def _tf_idf(counts: Sparse, rarity: Array) -> Sparse:
    from sklearn.preprocessing import normalize

    weights = with_data(counts, (1 + np.log(counts.data)) * rarity[counts.indices])
    return sp.csr_array(normalize(weights))


def weighed_words(texts: list[str]) -> tuple[list[str], Array, Sparse] | None:
    """The words that texts share, the rarity (IDF) of each, and the texts' TF-IDF."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(stop_words="english", min_df=2, max_features=_WORDS)
    try:
        counts = sp.csr_array(counter.fit_transform(texts))
    except ValueError:
        return None
    rarity = 1 + np.log(len(texts) / np.bincount(counts.indices))
    return counter.get_feature_names_out().tolist(), rarity, _tf_idf(counts, rarity)
