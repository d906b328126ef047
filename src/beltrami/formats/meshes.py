"""Mesh files: OBJ, PLY, OFF and STL in, and OBJ with texture coordinates out."""

import io
import os
import re
from pathlib import Path

import numpy as np

from beltrami.formats import limits
from beltrami.formats.atomic import atomic
from beltrami.geometry.mesh import Mesh
from beltrami.runtime.arrays import Array
from beltrami.runtime.devices import require

_KINDS = ("obj", "ply", "off", "stl")
# Materials, textures and normals in an OBJ file. trimesh would split and reorder a mesh by them.
_APPEARANCE = re.compile(rb"/\S*|^[ \t]*(?:usemtl|mtllib|vt|vn)\s.*", re.MULTILINE)


def read_mesh(path: str | os.PathLike[str]) -> Mesh:
    """Read an OBJ, PLY, OFF or STL file. It needs the extra ``mesh``.

    Vertices keep the file's order, and polygons are cut into triangles. STL repeats a vertex for
    each face, so there equal vertices are merged. No other file, such as a texture, is opened.
    """
    path = Path(path).expanduser()
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _KINDS:
        raise ValueError(f"{path.name} is not a mesh file: those end in .obj, .ply, .off or .stl.")
    trimesh = require("trimesh", "Reading a mesh", "mesh")
    limits.check_size(path.name, path.stat().st_size, limits.MAX_TEXT_BYTES)
    as_written = {"maintain_order": True, "fix_texture": False, "skip_materials": True}
    content = path.read_bytes()
    file = io.BytesIO(_APPEARANCE.sub(b"", content) if kind == "obj" else content)
    with limits.reading(path.name, f"a mesh in {kind.upper()} format"):
        scene = trimesh.load_scene(file, kind, process=False, **as_written)
    parts = [part for part in scene.geometry.values() if len(getattr(part, "faces", ()))]
    if not parts:
        raise ValueError(f"{path.name} has no faces, so it is not a mesh.")
    if kind == "stl":
        corners = np.concatenate([part.vertices[part.faces.ravel()] for part in parts])
        vertices, faces = np.unique(corners, axis=0, return_inverse=True)
        return Mesh(vertices, faces.reshape(-1, 3))
    return Mesh(parts[0].vertices, parts[0].faces)


def write_textured(path: Path, mesh: Mesh, texture: Array, texture_faces: Array) -> None:
    """Write an OBJ file whose faces' corners lie at these rows of the (k, 2) ``texture``."""
    corners = np.stack([mesh.faces, texture_faces], axis=2).reshape(-1, 6) + 1
    with atomic(path) as temporary, temporary.open("w", encoding="ascii") as file:
        # A plain %s is the shortest text that reads back as the same number.
        np.savetxt(file, mesh.vertices, "v %s %s %s")
        np.savetxt(file, texture, "vt %s %s")
        np.savetxt(file, corners, "f %d/%d %d/%d %d/%d")
