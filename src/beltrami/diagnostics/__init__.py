"""What shape the data has, and what a map distorts."""
