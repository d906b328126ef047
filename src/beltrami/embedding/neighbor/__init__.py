"""Maps that attract neighbours and repel the rest."""
