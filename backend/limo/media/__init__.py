"""Stills, movies and sequences in and out, as numpy arrays. Nothing here imports torch."""
