"""Dask and PyTorch versions of the heavy array steps, chosen by ``backend=``."""
