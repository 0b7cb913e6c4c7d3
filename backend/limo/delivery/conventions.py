"""How other programs lay a map out, for a scene that went there by Blender's exporters.

None of them mirrors the picture, so each differs from Blender only in where its centre points.
"""

from dataclasses import dataclass

import numpy as np

from limo.delivery.options import Orientation
from limo.geometry.rotation import Array, about

Y_UP = about(0, -90).round()  # Blender's (x, y, z) is (x, z, -y).


@dataclass(frozen=True)
class Convention:
    heading: float  # Of the map's centre: degrees from Blender's +X toward its +Y.
    axes: Array  # From Blender's to the program's.


_CENTRE_ON_Z = Convention(-90, Y_UP)
CONVENTIONS = {
    Orientation.BLENDER: Convention(0, np.eye(3)),
    Orientation.THREE: Convention(0, Y_UP),
    Orientation.USD: _CENTRE_ON_Z,
    Orientation.GODOT: _CENTRE_ON_Z,
    Orientation.MITSUBA: _CENTRE_ON_Z,
    # Left-handed, by negating X on import. The centre is on its own +X.
    Orientation.UNITY: Convention(180, np.diag([-1.0, 1, 1]) @ Y_UP),
}
