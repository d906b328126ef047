"""Whether a piece is orientable and, if it is a closed surface, which one."""

from beltrami.diagnostics.shape.betti import Topology, with_orientation
from beltrami.geometry.charts import Charts
from beltrami.geometry.overlaps import Atlas
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.seeds import sample

# Points that get a chart: ten times the landmarks of the loops, so they resolve whatever those do.
_MOST_POINTS = 4000
# The largest patch. Noise that hides the tangents at this size also hides the voids.
_LARGEST = 128
# Multiply-adds allowed for the charts of wide rows: a fraction of a second.
_WORK = 4e9
# Manifolds of more dimensions than this cannot be covered by so few points.
_MOST_DIMENSIONS = 4
_ORIENTABLE = {0: "sphere", 2: "torus"}
_ONE_SIDED = {1: "projective plane", 2: "klein bottle"}


def _orientation(cloud: Points, points: Array, seed: int) -> tuple[bool | None, int | None]:
    """Whether the piece made of these points is orientable, and its dimension; None if unclear."""
    if not cloud.knows_all_pairs:
        return None, None
    charts = Charts(cloud, points[sample(len(points), _MOST_POINTS, seed)], seed)
    width = cloud.width if cloud.has_coordinates else 1
    scale = charts.flat_scale(min(_LARGEST, int((_WORK / (len(charts.among) * width)) ** 0.5)))
    if scale is None or scale[0] > _MOST_DIMENSIONS:
        return None, None
    if scale[0] == 1:  # Every curve is, and so is a tube of noise around one.
        return True, 1
    return Atlas.of(charts, *scale).orientable(seed), scale[0]


def surface_name(loops: int, voids: int, orientable: bool | None) -> str | None:
    """The closed surface with these Betti numbers modulo 2, by the classification of surfaces."""
    if voids != 1 or orientable is None:
        return None
    if orientable:
        return None if loops % 2 else _ORIENTABLE.get(loops, f"surface of genus {loops // 2}")
    return _ONE_SIDED.get(loops, f"surface with {loops} cross-caps") if loops else None


def classified(found: Topology, cloud: Points, points: Array, seed: int) -> Topology:
    """The topology of the piece made of these points, with its orientation and its name."""
    orientable, dimension = _orientation(cloud, points, seed)
    if orientable is False and not found.possible[1]:  # A twist needs a loop to run around.
        orientable = None
    is_surface = found.clear and dimension == 2
    surface = surface_name(*found.betti[1:], orientable) if is_surface else None
    return with_orientation(found, orientable, surface)
