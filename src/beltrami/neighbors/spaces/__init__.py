"""Each way of storing points, and of measuring between them."""
