"""Eigenpairs and linear systems of matrices. Knows nothing of data."""
