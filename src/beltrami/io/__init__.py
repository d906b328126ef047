"""Tables and arrays in and out, tables to features, and model files."""
