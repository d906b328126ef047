"""What each column is, and which columns are features."""
