"""Lighting a scene with maps on disk."""

from dataclasses import dataclass
from pathlib import Path

import bpy

from .cameras import camera_rotations
from .hdri_files import find_hdris
from .world import follow_camera, make_world, use_world


@dataclass
class Lighting:
    world: bpy.types.World
    directory: Path
    frames: list[int]  # The scene frames that have a map of their own.
    warnings: list[str]

    def __str__(self) -> str:
        span = f"frames {self.frames[0]}-{self.frames[-1]}" if self.frames[1:] else "every frame"
        return f"{self.world.name} lights {span}, from {self.directory}"


def light_scene(scene: bpy.types.Scene, source: Path, name: str, offset: int) -> Lighting:
    files = find_hdris(source)
    first = next(iter(files.values()))
    # The LiMo paper's own maps are in the camera's space.
    in_camera = first.name.startswith("envmap_") and scene.camera
    rotations = camera_rotations(scene, list(files), offset) if in_camera else {}
    world = make_world(f"LiMo {name}", files, offset)
    if rotations:
        follow_camera(world, rotations)
    use_world(scene, world)
    frames, warnings = [number + offset for number in files], []
    if frames[1:] and (frames[0] > scene.frame_end or frames[-1] < scene.frame_start):
        warnings.append(
            f"The maps are for frames {frames[0]}-{frames[-1]}, outside the scene's "
            f"{scene.frame_start}-{scene.frame_end}: change the range, or set Frame Offset"
        )
    return Lighting(world, first.parent, frames, warnings)
