"""Learning from a few labels: one file per method, and the steps that they share."""
