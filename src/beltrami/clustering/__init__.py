"""Clusters: one file per method, and the steps that they share."""
