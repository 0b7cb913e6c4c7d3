"""Where a scene's small bright lights are: lamps, emissive faces, and suns in the world."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Vector

from ..scene.light_groups import SWITCH, depsgraph_of, emits, light_sources
from .cells import Cells, Floats, Sources

FAR = 1e8  # Where suns stand.
_QUOTA = 64  # Cells on a light: about 1% of noise at 4 samples.
_SHAPES = {"MESH", "CURVE", "SURFACE", "FONT", "META"}


@dataclass(frozen=True)
class Box:
    centre: Floats
    axes: Floats
    half: Floats
    fill: float  # The share of its outline that shines. The less, the more cells it gets.
    switch: str

    @property
    def distant(self) -> bool:
        return bool(np.linalg.norm(self.centre) > FAR / 2)


def as_sources(boxes: list[Box]) -> Sources:
    """The errors of a switch's many lights average out, so each needs fewer cells."""
    counts = Counter((box.switch, box.distant) for box in boxes)
    quotas = [
        (_QUOTA if box.distant else max(_QUOTA / math.sqrt(counts[box.switch, False]), 2))
        / box.fill
        for box in boxes
    ]
    return Sources(
        np.reshape([box.centre for box in boxes], (-1, 3)),
        np.reshape([box.axes for box in boxes], (-1, 3, 3)),
        np.reshape([box.half for box in boxes], (-1, 3)),
        np.array(quotas),
    )


def object_boxes(scene: bpy.types.Scene) -> list[Box]:
    """Around each lamp, and the emissive faces of each object, instances included."""
    sources, boxes = set(light_sources(scene)), []
    for instance in depsgraph_of(scene).object_instances:
        source, matrix = instance.object, np.array(instance.matrix_world, np.float64)
        switch = str(source.original.get(SWITCH, source.name))
        if source.original not in sources:
            continue
        if source.type == "LIGHT":
            boxes.append(_lamp_box(source.data, matrix, switch))
        elif source.type in _SHAPES:
            triangles = _glowing_triangles(source) @ matrix[:3, :3].T + matrix[:3, 3]
            boxes += _fit_boxes(triangles, switch)
    return boxes


def sky_boxes(cells: Cells, brightness: Floats) -> list[Box]:
    """Around the small spots that give much of a world's light, from one ray through each cell."""
    solid_angles = cells.solid_angles()
    total = (brightness * solid_angles).sum()
    bright = brightness > 30 * total / (4 * math.pi)
    directions, values = cells.where(bright).directions(), brightness[bright]
    flux, side, boxes = values * solid_angles[bright], cells.angles()[2], []
    for _ in range(12):
        if flux.sum() <= 0.01 * total:
            break
        peak = np.where(flux > 0, values, 0).argmax()
        angles = np.arccos((directions @ directions[peak]).clip(-1, 1))
        spot = (angles < math.radians(2)) & (values > 0.02 * values[peak]) & (flux > 0)
        if flux[spot].sum() > 0.005 * total:
            radius = angles[spot].max() + 1.5 * side
            fill = flux[spot].sum() / values[peak] / (2 * radius) ** 2
            weight = min(2 * flux[spot].sum() / total, 1)  # A faint spot needs few cells.
            boxes.append(sun_box(directions[peak], radius, max(fill, 0.08) / weight))
        flux[spot] = 0
    return boxes


def sun_box(direction: Floats, radius: float, fill: float = math.pi / 4) -> Box:
    axes = np.array(Vector(direction).to_track_quat("Z", "Y").to_matrix()).T
    half = FAR * math.tan(min(radius, 1))
    return Box(direction * FAR, axes, np.array([half, half, 0]), fill, "")


def _lamp_box(lamp: bpy.types.Light, matrix: Floats, switch: str) -> Box:
    scale = np.linalg.norm(matrix[:3, :3], axis=0).clip(1e-9)
    axes = (matrix[:3, :3] / scale).T
    if lamp.type == "SUN":
        return sun_box(axes[2], lamp.angle / 2)
    if lamp.type == "AREA":
        depth = lamp.size_y if lamp.shape in ("RECTANGLE", "ELLIPSE") else lamp.size
        return Box(matrix[:3, 3], axes, scale * (lamp.size, depth, 0) / 2, 1, switch)
    return Box(matrix[:3, 3], np.eye(3), np.full(3, lamp.shadow_soft_size), math.pi / 6, switch)


def _glowing_triangles(source: bpy.types.Object) -> Floats:
    """[T, 3, 3] corners, in the object's space."""
    slots = [index for index, slot in enumerate(source.material_slots) if emits(slot.material)]
    mesh = source.to_mesh()
    try:
        if mesh is None:
            return np.empty((0, 3, 3))
        count = len(mesh.loop_triangles)
        points = np.empty(3 * len(mesh.vertices), np.float32)
        corners, materials = np.empty(3 * count, np.int32), np.empty(count, np.int32)
        mesh.vertices.foreach_get("co", points)
        mesh.loop_triangles.foreach_get("vertices", corners)
        mesh.loop_triangles.foreach_get("material_index", materials)
    finally:
        source.to_mesh_clear()
    glowing = corners.reshape(-1, 3)[np.isin(materials, slots)]
    return points.reshape(-1, 3).astype(np.float64)[glowing]


def _fit_boxes(triangles: Floats, switch: str, splits: int = 6) -> Iterator[Box]:
    """One box, or several where one would be mostly empty, as around a string of bulbs."""
    sides = triangles[:, 1:] - triangles[:, :1]
    area = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1).sum() / 2
    if not area > 0:
        return
    points = triangles.reshape(-1, 3)
    axes = np.linalg.eigh(np.cov(points.T))[1].T  # The longest comes last.
    local = points @ axes.T
    middle, half = (local.max(0) + local.min(0)) / 2, np.ptp(local, axis=0) / 2
    fill = min(area / (4 * half @ np.roll(half, 1)), 1)
    beyond = triangles.mean(1) @ axes[2] > middle[2]
    if fill < 0.3 and splits and beyond.any() and not beyond.all():
        yield from _fit_boxes(triangles[beyond], switch, splits - 1)
        yield from _fit_boxes(triangles[~beyond], switch, splits - 1)
    else:
        yield Box(middle @ axes, axes, half, max(fill, 0.1), switch)
