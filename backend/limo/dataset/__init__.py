"""Data sets of rendered plates and true light probes. docs/data-sets.md describes them."""
