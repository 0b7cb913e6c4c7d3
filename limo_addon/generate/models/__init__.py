"""Procedural stand-ins at real sizes. Those that go against a wall have their back at y = 0."""
