"""Maps: one file per method."""
