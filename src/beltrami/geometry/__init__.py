"""Meshes, conformal maps, tangent charts, and new rows on a manifold."""
