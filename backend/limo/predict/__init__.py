"""Predictors: from footage to `Spheres`."""
