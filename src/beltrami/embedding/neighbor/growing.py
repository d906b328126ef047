"""The base of the maps that can take in new rows and keep their old ones in place."""

import copy
from typing import Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from beltrami.base import novelty
from beltrami.base.embedding import Embedding
from beltrami.embedding.neighbor.room import starting_places
from beltrami.graph.adjacency import label_components
from beltrami.neighbors.growth import Growth, grown
from beltrami.runtime.arrays import Array, Data


class GrowingMap(Embedding):
    """A method writes ``_n_grow`` and ``_descend_new``, and gets ``update``."""

    def update(self, X: Data) -> Self:
        """Add the rows of ``X`` to the map, in place. The fitted rows do not move.

        Unlike in ``transform``, the new rows act on each other, so a new kind of row gets room of
        its own. They follow the fitted rows in ``embedding_``, and count as fitted from then on.
        After a fit to distances, a new row holds those to the fitted rows and then to the new ones.
        If this fails, the model is unchanged.
        """
        with self._running():
            check_is_fitted(self)
            self._check_params()
            if self.cloud_.has_coordinates:
                self._check_new(X)
            growth = grown(self.cloud_, X, max(self._n_grow(), novelty.NEIGHBORS), self.seed_)
            larger = copy.copy(self)
            larger._take_growth(growth, self.positions_)
        self.__dict__ = larger.__dict__
        return self

    def _take_growth(self, growth: Growth, old_positions: Array) -> None:
        cloud = self.cloud_ = growth.cloud
        start = starting_places(growth, old_positions, self.seed_)
        positions: Array = self._descend_new(growth, start).astype(self._dtype)
        positions[growth.old] = old_positions
        self._check_finite(positions)
        self.piece_of_point_ = _joined_pieces(growth, self.piece_of_point_)
        self.component_labels_ = self.piece_of_point_[cloud.inverse]
        self.embedding_ = positions[cloud.inverse]
        self.n_features_in_ = cloud.n_columns
        if not cloud.has_coordinates:
            self.__dict__.pop("feature_names_in_", None)

    def _n_grow(self) -> int:
        """How many neighbours each new point needs."""
        raise NotImplementedError

    def _descend_new(self, growth: Growth, start: Array) -> Array:
        """Positions for all points, of which only the new ones move from ``start``."""
        raise NotImplementedError


def _joined_pieces(growth: Growth, old_pieces: Array) -> Array:
    """The pieces of the graph, once the new points' edges are in it."""
    n, k = growth.cloud.n_points, growth.indices.shape[1]
    leaders = growth.old[np.unique(old_pieces, return_index=True)[1]]
    ends = (
        np.append(growth.old, np.repeat(growth.new, k)),
        np.append(leaders[old_pieces], growth.indices),
    )
    links = sp.csr_array((np.ones(len(ends[0]), bool), ends), (n, n))
    return label_components(sp.csr_array(links + links.T))
