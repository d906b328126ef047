"""Mends the neighbour graph where the sample misleads it. Start at ``stage.py``."""
