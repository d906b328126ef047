"""From the caller's data to checked, distinct rows."""
