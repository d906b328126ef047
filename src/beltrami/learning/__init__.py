"""Clusters, and learning from a few labels: one file per method."""
