"""Input checks, metrics and the neighbour search."""
