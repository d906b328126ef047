"""``flatten``: a mesh file, written again with conformal texture coordinates."""

from pathlib import Path

import numpy as np

from beltrami.formats.meshes import read_mesh, write_textured
from beltrami.geometry.flatten import flatten
from beltrami.runtime.arrays import Array
from beltrami.workflows.outputs import check_outputs


def run_flatten(file: Path, output: Path, n_jobs: int | None) -> list[str]:
    """Write ``output``, and return what to tell the user."""
    if output.suffix.lower() != ".obj":
        raise ValueError(f"Texture coordinates are written as OBJ, so {output} should end in .obj.")
    check_outputs([output], [file])
    mesh = read_mesh(file)
    flat = flatten(mesh, n_jobs=n_jobs)
    notes = [f"{flat}."]
    if flat.coordinates.shape[1] == 2:
        write_textured(output, mesh, _in_unit_square(flat.coordinates), mesh.faces)
    else:
        write_textured(output, mesh, *_longitude_and_latitude(flat.coordinates[mesh.faces]))
        notes.append("The texture coordinates are longitude and latitude on that sphere.")
    return [*notes, f"Wrote {output}."]


def _in_unit_square(places: Array) -> Array:
    """Both axes are scaled alike, which keeps the angles. A vertex in no face goes to zero."""
    places = np.nan_to_num(places - np.nanmin(places, axis=0))
    return np.asarray(places / places.max())


def _longitude_and_latitude(corners: Array) -> tuple[Array, Array]:
    """Texture coordinates of (m, 3, 3) corners on the sphere, and the row of each corner in them.

    A face across the date line runs on past 1, where a texture repeats.
    """
    east = np.arctan2(corners[..., 1], corners[..., 0]) / (2 * np.pi) % 1
    east += east.max(axis=1, keepdims=True) - east > 1 / 2
    north = np.arccos(np.clip(-corners[..., 2], -1, 1)) / np.pi
    places, rows = np.unique(east + 1j * north, return_inverse=True)
    return np.column_stack([places.real, places.imag]), rows.reshape(-1, 3)
