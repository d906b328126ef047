"""Figures and the HTML page, from plain results."""
