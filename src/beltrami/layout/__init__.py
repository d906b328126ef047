"""Iterative optimisers of positions."""
