"""Pulling the sun and the strongest lamps out of maps."""
