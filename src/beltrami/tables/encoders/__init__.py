"""From columns to numbers: an encoder for each kind of column, or for all at once."""
