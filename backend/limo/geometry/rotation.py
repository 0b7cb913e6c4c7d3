"""Camera orientations, as 3x3 camera-to-world matrices. A camera looks along its -Z, +Y up."""

import math

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

ALONG_X: Array = np.array([[0.0, 0, -1], [-1, 0, 0], [0, 1, 0]])


def about(axis: int, degrees: float) -> Array:
    """A right-handed turn about the X (0), Y (1) or Z (2) axis."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    plane = [(axis + 1) % 3, (axis + 2) % 3]
    matrix = np.eye(3)
    matrix[np.ix_(plane, plane)] = [[cos, -sin], [sin, cos]]
    return matrix


def orientation(heading: float = 0, pitch: float = 0, roll: float = 0) -> Array:
    """Degrees: heading from +X toward +Y, pitch upward, roll lifting the camera's right side."""
    return about(2, heading) @ ALONG_X @ about(0, pitch) @ about(2, roll)


def heading_of(rotation: Array) -> float:
    """The heading in degrees. Looking straight down, it is where the picture's top points."""
    up, forward = rotation[:, 1], -rotation[:, 2]
    level = forward[:2] if abs(forward[2]) < 0.999 else -forward[2] * up[:2]
    return math.degrees(math.atan2(level[1], level[0]))


def pitch_and_roll(rotation: Array) -> tuple[float, float]:
    """In degrees, as `orientation` takes them."""
    right, up, back = rotation[2].clip(-1, 1)
    return -math.degrees(math.asin(back)), math.degrees(math.atan2(right, up))


def angle_between(first: Array, second: Array) -> float:
    """Degrees of the turn that takes one orientation to the other."""
    return math.degrees(math.acos(np.clip((np.trace(first.T @ second) - 1) / 2, -1, 1)))


def nearest_rotation(matrix: Array) -> Array:
    """The proper rotation closest to `matrix`; it strips scale and rounding."""
    left, _, right = np.linalg.svd(matrix)
    return left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right


def turned_toward(rotation: Array, direction: Array) -> Array:
    """Swing a camera the shortest way until it looks along a world direction."""
    forward, target = -rotation[:, 2], direction / np.linalg.norm(direction)
    cosine = forward @ target
    if cosine < -1 + 1e-9:
        return rotation @ about(1, 180)
    skew = np.outer(target, forward) - np.outer(forward, target)
    return (np.eye(3) + skew + skew @ skew / (1 + cosine)) @ rotation
