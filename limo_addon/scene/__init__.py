"""Reading and changing Blender data."""
