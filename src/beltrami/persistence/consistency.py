"""Checks that a loaded object's arrays fit each other, since compiled loops trust them."""

from typing import Any

from beltrami.runtime.arrays import Array


def check_consistent(value: Any) -> None:
    """Check the neighbour lists of a cloud, and the results that an estimator holds for it."""
    state = vars(value)
    if type(value).__name__ in ("Cloud", "Nodes"):
        n, k = value.n_points, value.indices.shape[-1]
        _check_shape("neighbours", value.indices, (n, k))
        _check_shape("distances", value.distances, (n, k))
        _check_indices("neighbours", value.indices[value.distances < float("inf")], n)
        _check_indices("rows", value.inverse, n)
    elif "cloud_" in state:
        for name in ("embedding_", "labels_", "transduction_", "component_labels_"):
            if name in state:
                _check_shape(name, state[name], (value.cloud_.n_rows, *state[name].shape[1:]))
    elif type(value).__name__ == "Preparation":
        for name in ("names", "fill", "center", "scale"):
            if state.get(name) is not None and len(state[name]) != value.n_features:
                raise ValueError(f"{name} does not cover the {value.n_features} features")


def _check_shape(name: str, array: Array, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise ValueError(f"the array of {name} has shape {array.shape}, not {shape}")


def _check_indices(name: str, indices: Array, n: int) -> None:
    if indices.dtype.kind not in "iu" or ((indices < 0) | (indices >= n)).any():
        raise ValueError(f"the array of {name} points outside the {n:,} fitted points")
