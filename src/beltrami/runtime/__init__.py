"""Threads, compilation, progress, memory checks, random seeds and errors."""
