"""The terms of objectives, and the sums that they are made of."""
