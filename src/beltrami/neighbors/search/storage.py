"""A search in a model file. Only what cannot be worked out again is kept, in plain arrays."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np

from beltrami.neighbors.search.codes import PEAK
from beltrami.neighbors.search.exact import ExactSearch
from beltrami.neighbors.search.inverted_file import InvertedFile
from beltrami.neighbors.search.inverted_lists import InvertedLists, Probes
from beltrami.neighbors.search.kd_tree import TreeSearch
from beltrami.neighbors.search.quantizer import CoarseQuantizer
from beltrami.neighbors.search.sketch import Sketch
from beltrami.neighbors.search.sparse_index import Effort, SparseIndex, can_index
from beltrami.neighbors.search.walk import NEAREST
from beltrami.neighbors.spaces.dense import CLIP, DenseSpace
from beltrami.neighbors.spaces.space import Space
from beltrami.neighbors.spaces.sparse import SparseSpace
from beltrami.runtime import storable as saved

# No sketch of clipped rows comes near this, and the squares of a centroid still add up in float32.
_LARGEST = 500 * CLIP

_INVERTED_FILE: saved.Fields = {
    # Row x has the sketch ((x − centre) · scale) @ axes, and last the length that the axes miss.
    "centre": saved.Numbers("width"),
    "scale": saved.NUMBER,
    "axes": saved.Numbers("width", "axes"),
    # The points are stored list by list. Each is coded as its offset from a centroid.
    "centroids": saved.Numbers("lists", "sketch"),
    "spreads": saved.Numbers("lists"),
    "coarse_axes": saved.WHOLE,
    "list_of_point": saved.Integers("points", below="lists"),
    "codes": saved.Integers("points", "code"),
    "scales": saved.Numbers("points", 2),
    # What a walk follows, and the reach from which a new row starts one.
    "links": saved.Maybe(saved.Integers("points", "links", below="points")),
    "entry_reach": saved.Maybe(saved.POSITIVE),
    # How far a query for k neighbours probes, and what that did on the validation queries.
    "k": saved.WHOLE,
    "reach": saved.NUMBER,
    "listed": saved.WHOLE,
    "recall": saved.NUMBER,
    "scored": saved.NUMBER,
    "beam": saved.WHOLE,
    "seed": saved.WHOLE,
}
_SPARSE_INDEX: saved.Fields = {
    "links": saved.Integers("points", "links", below="points"),
    # How many postings a query for k neighbours reads, and the beams of points and of new rows.
    "k": saved.WHOLE,
    "budget": saved.WHOLE,
    "beam": saved.WHOLE,
    "new_beam": saved.WHOLE,
    "seed": saved.WHOLE,
}


def stored_search(search: ExactSearch) -> str | saved.State:
    """The name of an exact search, or the parts of an index."""
    if isinstance(search, SparseIndex):
        return saved.State(links=search.links, **asdict(search.effort), seed=search.seed)
    if not isinstance(search, InvertedFile):
        return "kd_tree" if isinstance(search, TreeSearch) else "exact"
    sketch, quantizer, graph = search.sketch, search.lists.quantizer, search.lists.graph
    labels, codes, scales = search.lists.coded(np.arange(len(search.lists)))
    return saved.State(
        centre=sketch.centre,
        scale=sketch.scale,
        axes=sketch.axes,
        centroids=quantizer.centroids,
        spreads=quantizer.spreads,
        coarse_axes=quantizer.n_axes,
        list_of_point=labels.astype(np.int32),
        codes=codes.view(np.int8),
        scales=scales,
        links=graph and graph.links,
        entry_reach=graph and graph.reach,
        **asdict(search.probes),
        seed=search.seed,
    )


def restored_search(stored: Any, space: Space, name: str) -> ExactSearch:
    """The inverse of ``stored_search``. The tree and the vector layout are built anew."""
    kind = stored if isinstance(stored, str) else "index"
    if kind == "exact":
        return ExactSearch(space)
    if kind == "index" and isinstance(space, SparseSpace) and can_index(space):
        return _restored_sparse_index(stored, space, name)
    if not isinstance(space, DenseSpace):
        raise ValueError(f"{name} needs dense rows")
    if kind == "kd_tree":
        return TreeSearch(space)
    sizes = {"width": space.rows.shape[1], "points": len(space)}
    parts = saved.restored_state(_INVERTED_FILE, stored, name, sizes)
    if not _is_sound(parts, sizes):
        raise ValueError(f"{name} is not an inverted file of these rows")

    centroids, spreads, scales, axes = (
        np.ascontiguousarray(parts[key], np.float32)
        for key in ("centroids", "spreads", "scales", "axes")
    )
    codes = np.ascontiguousarray(parts["codes"], np.int8).view(np.int32)
    coded = parts["list_of_point"], codes, scales
    lists = InvertedLists.of(CoarseQuantizer(centroids, spreads, parts["coarse_axes"]), [coded])[0]
    if parts.get("links") is not None:
        links = np.ascontiguousarray(parts["links"], np.int32)
        lists = lists.with_links(float(parts.get("entry_reach") or parts["reach"]), links)
    sketch = Sketch(parts["centre"], float(parts["scale"]), axes)
    probes = Probes(*(parts[field.name] for field in fields(Probes)))
    return InvertedFile(space, parts["seed"], sketch, lists, probes)


def _restored_sparse_index(stored: Any, space: SparseSpace, name: str) -> SparseIndex:
    parts = saved.restored_state(_SPARSE_INDEX, stored, name, {"points": len(space)})
    effort = Effort(*(parts[field.name] for field in fields(Effort)))
    beams_fit = all(0 < beam <= len(space) + NEAREST for beam in (effort.beam, effort.new_beam))
    if not (beams_fit and 0 < effort.k < len(space) and 0 < effort.budget < 2**40):
        raise ValueError(f"{name} is not an index of these rows")
    links = np.ascontiguousarray(parts["links"], np.int32)
    return SparseIndex.of(space.compact(), links, effort, parts["seed"])


def _is_sound(parts: dict[str, Any], sizes: saved.Sizes) -> bool:
    """The kernels need matching widths, and scores that neither overflow nor are NaN."""
    width = sizes["axes"] + 1
    bounds = {"centre": np.inf, "axes": 1.01, "centroids": _LARGEST}
    return bool(
        1 < width == sizes["sketch"]
        and sizes["code"] == width + -width % 4
        and 0 < parts["coarse_axes"] < width
        and (np.abs(parts["scales"]) < (2 * _LARGEST / PEAK, (2 * _LARGEST) ** 2)).all()
        and all((np.abs(parts[key]) < bound).all() for key, bound in bounds.items())
        and (np.linalg.norm(parts["axes"], axis=0) < bounds["axes"]).all()
        and ((parts["spreads"] >= 0) & (parts["spreads"] < np.finfo(np.float32).max)).all()
        and (np.diff(parts["list_of_point"].astype(np.int64)) >= 0).all()
        and 0 < parts["scale"] < np.inf
        and 0 < parts["reach"] < np.inf
        and 0 < parts["listed"] <= sizes["points"]
        and 0 <= parts["beam"] <= sizes["points"]
    )
