"""From `Spheres` to one map per frame."""
