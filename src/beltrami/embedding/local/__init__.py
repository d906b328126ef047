"""Maps that glue flat patches together."""
