"""Mends the neighbour graph where the sample misleads it."""
