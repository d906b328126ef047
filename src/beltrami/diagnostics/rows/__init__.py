"""Odd rows, and what sets a group of rows apart."""
