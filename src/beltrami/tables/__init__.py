"""Tables, and the steps from their columns to features."""
