"""What a map keeps, and what it distorts."""
