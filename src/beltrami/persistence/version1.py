"""Migrates format version 1, which held every object as its class's name and its attributes."""

import inspect
from typing import Any

import numpy as np

from beltrami.persistence.models import Record, model_class, model_of
from beltrami.runtime.arrays import Array
from beltrami.runtime.storable import State, saved_fields

# The points in a panel of the version's search index.
_LANES = 32
# The length of a direction in its codes.
_UNIT = 32000
# The most axes that its distances to centroids used.
_COARSE_AXES = 48


class _Object(State):
    """An object's attributes, and the name that its class had."""

    name: str


def migrated(name: str, attributes: dict[str, Any]) -> Any:
    """An object as today's format holds it: an estimator is built, and all else is a ``State``."""
    if name in _CONVERSIONS:
        return _CONVERSIONS[name](attributes)
    cls = model_class(name)
    if cls is not None and hasattr(cls, "get_params"):
        return _estimator(cls, attributes)
    found = _Object(attributes)
    found.name = name
    return found


def as_model(root: Any) -> Any:
    """The file's outermost object, which is a model even if it is no estimator."""
    return model_of(Record(root.name, {}, root, {})) if isinstance(root, _Object) else root


def _estimator(cls: type, attributes: dict[str, Any]) -> Any:
    parameters, fields = inspect.signature(cls).parameters, saved_fields(cls)
    arguments, state, notes = {}, State(), {}
    for name, value in attributes.items():
        if name in parameters:
            arguments[name] = value
        elif name in fields:
            state[name] = value
        else:
            notes[name] = value
    if cls.__name__ == "Isomap" and "cloud_" in state:
        # Version 1 added squared Euclidean distances as they were.
        squares = state["cloud_"]["metric"] == "sqeuclidean"
        state["adds_lengths_"] = bool(arguments["robust"]) and not squares
    return model_of(Record(cls.__name__, arguments, state, notes))


def _points(cloud: dict[str, Any]) -> State:
    search = cloud["search"]
    space = search["space"]
    exact = {"ExactSearch": "exact", "TreeSearch": "kd_tree"}
    return State(
        distances=cloud["distances"],
        neighbors=cloud["indices"],
        point_of_row=cloud["inverse"],
        first_row=space["origin"],
        metric=space["metric"],
        n_columns=space["n_columns"],
        stored=space["rows"],
        stored_at=space["where"],
        raw_rows=space.get("unchanged"),
        first_copy=space.get("earliest"),
        search=exact.get(search.name) or _inverted_file(search),
    )


def _inverted_file(search: dict[str, Any]) -> State:
    """Each list began a new panel. Codes were (panel, pair of axes, lane), two to a word."""
    table = search["table"]
    starts, sizes = table["starts"], np.diff(table["starts"])
    if sizes.sum() != len(search["space"]["where"]):
        raise ValueError("the search does not list every point")
    lists = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    first_panels = np.concatenate([[0], np.cumsum(-(-sizes // _LANES))])
    panels, lanes = np.divmod(np.arange(len(lists)) - starts[lists], _LANES)
    panels += first_panels[lists]
    directions = np.ascontiguousarray(table["codes"][panels, :, lanes]).view(np.int16)
    codes, scales = _in_bytes(directions, table["lengths"][panels, lanes])
    return State(
        **search["sketch"],
        **search["effort"],
        centroids=table["partition"]["centres"],
        spreads=table["partition"]["spreads"],
        list_of_point=lists,
        coarse_axes=min(search["sketch"]["axes"].shape[1], _COARSE_AXES),
        codes=codes,
        scales=scales,
        beam=0,
        seed=search["seed"],
    )


def _in_bytes(directions: Array, lengths: Array) -> tuple[Array, Array]:
    """Offsets as int8 in fours, with each one's step and its squared length."""
    peaks = np.maximum(np.abs(directions).max(axis=1), 1) / np.float32(127)
    codes = np.pad(np.rint(directions / peaks[:, None]), ((0, 0), (0, -directions.shape[1] % 4)))
    steps = peaks * lengths / _UNIT
    squares = steps**2 * np.einsum("ij,ij->i", codes, codes)
    return codes.astype(np.int8), np.column_stack([steps, squares])


def _nodes(nodes: dict[str, Any]) -> State:
    return State(nodes, neighbors=nodes["indices"])


def _schema(steps: dict[str, Any]) -> State:
    """A table's features were measurements whose gaps took ``fill``. An array had no ``fill``."""
    names, fill, center, scale = (steps[key] for key in ("names", "fill", "center", "scale"))
    if fill is None:
        named = None if names is None else tuple(names)
        encoding = State(steps, kind="matrix", names=named, in_table=False)
        return _with_encoding(steps, encoding, "array", {})
    n, units = steps["n_features"], steps["units"]
    centers = np.zeros(n) if center is None else center
    scales = np.ones(n) if scale is None else scale
    encoders = tuple(
        State(
            kind="measurement",
            name=name,
            center=float(its_center),
            scale=float(its_scale),
            unit=None if units is None else units.get(name, ""),
            fill=float(its_fill),
        )
        for name, its_center, its_scale, its_fill in zip(names, centers, scales, fill, strict=True)
    )
    geometry = "family" if scale is None else "columns"
    roles = dict.fromkeys(names, "measurement")
    return _with_encoding(steps, State(kind="columns", encoders=encoders), geometry, roles)


def _with_encoding(
    steps: dict[str, Any], encoding: State, geometry: str, roles: dict[str, str]
) -> State:
    return State(steps, encoding=encoding, geometry=geometry, roles=roles, window=1, turned=False)


def _table_model(model: dict[str, Any]) -> Any:
    return model_of(Record("TableModel", {}, State(model, schema=model["preparation"]), {}))


_CONVERSIONS = {
    "Cloud": _points,
    "Nodes": _nodes,
    "Preparation": _schema,
    "TableModel": _table_model,
}
