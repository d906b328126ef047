"""The search on a Dask cluster."""
