"""Maps that keep distances or dot products."""
