"""The layout engine: terms make an objective, and one loop descends it with an optimiser."""
