"""Scores on outside data sets. Each module but ``runner`` is a suite, and defines ``SUITE``."""
