"""Runs the methods on one neighbour search and ranks the maps."""
