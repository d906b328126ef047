from beltrami.clustering.terrain import NEIGHBORS, Terrain
from beltrami.neighbors.points import Points


def terrain_of(X):
    """The terrain of distinct rows, and the row of each of its points."""
    terrain = Terrain.of(Points.of(X, NEIGHBORS, "euclidean", 0), 0)
    return terrain, terrain.cloud.first
