"""Thin shells over `api`."""
