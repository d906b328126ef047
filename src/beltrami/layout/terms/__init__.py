"""The terms that objectives are sums of."""
