"""A frame's camera, and the point whose light is wanted."""

from dataclasses import dataclass, replace

import numpy as np

from limo.geometry.camera import Camera
from limo.geometry.rotation import Array, turned_toward


@dataclass(frozen=True, eq=False)
class Viewpoint:
    camera: Camera
    probe: Array  # In the world.

    @property
    def origin(self) -> Array:
        """The probe, in the camera's space."""
        return self.camera.to_local(self.probe)

    @property
    def displaced(self) -> bool:
        """Only a probe away from the camera needs depth."""
        return bool(np.abs(self.origin).max() > 1e-6)

    @property
    def ball_rotation(self) -> Array:
        """The camera, turned to look at the probe."""
        offset = self.probe - self.camera.position
        return turned_toward(self.camera.rotation, offset) if offset.any() else self.camera.rotation

    def turned(self, turn: Array) -> "Viewpoint":
        """The same, in a world that `turn` has rotated."""
        rotation, position = turn @ self.camera.rotation, turn @ self.camera.position
        camera = replace(self.camera, rotation=rotation, position=position)
        return Viewpoint(camera, turn @ self.probe)

    def mirrored(self) -> "Viewpoint":
        """That of the picture flipped left to right, in a world whose Y is reversed."""
        other = self.turned(np.diag([1.0, -1, 1]))
        lens, rotation = other.camera.lens, other.camera.rotation * [-1, 1, 1]
        lens = replace(lens, shift=(-lens.shift[0], lens.shift[1]))
        return replace(other, camera=replace(other.camera, lens=lens, rotation=rotation))
