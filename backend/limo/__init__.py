"""Light CG like the footage it goes into."""

__version__ = "0.1.0"
