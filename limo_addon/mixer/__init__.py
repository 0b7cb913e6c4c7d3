"""The Light Mixer: single lights from a time-lapse or from light passes."""
