"""The dimension, topology and spectrum of the data."""
