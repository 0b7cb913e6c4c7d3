"""Balls on disk, as `Spheres`: our own crops, other tools' output, and photographs."""
