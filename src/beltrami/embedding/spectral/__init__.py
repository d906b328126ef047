"""Maps from the eigenvectors of a graph's Laplacian."""
