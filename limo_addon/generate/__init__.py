"""Procedural scenes, and cameras for any scene."""
