"""Exact and approximate searches for the nearest points."""
