"""Directions, cameras, maps and balls. Images are [..., channel, row, column] tensors."""
