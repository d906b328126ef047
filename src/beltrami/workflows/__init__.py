"""The work of each command, and the registry of methods."""
