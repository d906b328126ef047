"""Graphs, their weights, components and shortest paths."""
