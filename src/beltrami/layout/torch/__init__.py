"""Twins of the terms, on a PyTorch device."""
