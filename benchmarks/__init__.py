"""Races against the peers: run ``python -m benchmarks``."""
