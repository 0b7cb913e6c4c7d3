"""True light probes, rendered by Cycles, and data sets of them."""
