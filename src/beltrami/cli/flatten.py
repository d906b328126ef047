"""``beltrami flatten``."""

from pathlib import Path

from beltrami.cli.messages import note
from beltrami.cli.options import Output, new_name


def flatten(mesh: Path, /, *, output: Output = None, jobs: int | None = None) -> None:
    """Map a disc to the plane, or a closed surface of genus 0 to the sphere, keeping its angles.

    Parameters
    ----------
    mesh
        An OBJ, PLY, OFF or STL file.
    output
        An OBJ file: the mesh with texture coordinates. By default, a new one in the current folder.
    jobs
        Threads to use; all cores by default.
    """
    from beltrami.workflows.flatten import run_flatten

    note(*run_flatten(mesh, output or new_name(mesh, None, "flat", ".obj"), jobs))
