"""Turning pieces into Blender objects."""

from dataclasses import dataclass, field
from random import Random
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..scene.light_groups import SWITCH
from .assets import Library
from .finishes import make_material
from .pieces import Piece

DAYLIGHT = "daylight"


@dataclass
class Stage:
    collection: bpy.types.Collection
    rng: Random
    library: Library
    meshes: dict[Piece, bpy.types.Mesh] = field(default_factory=dict)
    materials: dict[Any, bpy.types.Material] = field(default_factory=dict)

    def link(
        self, name: str, data: Any, matrix: Matrix, switch: str | None = None
    ) -> bpy.types.Object:
        made = bpy.data.objects.new(name, data)
        made.matrix_world = matrix
        if switch:
            made[SWITCH] = switch
        self.collection.objects.link(made)
        return made

    def put(
        self, piece: Piece, matrix: Matrix, switch: str | None = None
    ) -> list[bpy.types.Object]:
        """An object for the piece and for each of its children."""
        made = []
        for part, placed in piece.walk(matrix):
            self.library.replace(part)
            if part.asset:
                collection, fitted = part.asset
                made.append(self.link(part.name, None, placed @ fitted))
                made[-1].instance_type, made[-1].instance_collection = "COLLECTION", collection
            elif part.faces:
                if part not in self.meshes:
                    self.meshes[part] = self._mesh(part)
                made.append(self.link(part.name, self.meshes[part], placed, switch))
        return made

    def lamp(self, kind: str, matrix: Matrix, switch: str, **settings: Any) -> bpy.types.Object:
        light = bpy.data.lights.new(switch.capitalize(), kind)
        for name, value in settings.items():
            setattr(light, name, value)
        return self.link(switch.capitalize(), light, matrix, switch)

    def _mesh(self, piece: Piece) -> bpy.types.Mesh:
        faces, paints, smooth = zip(*piece.faces, strict=True)
        mesh = bpy.data.meshes.new(piece.name)
        mesh.from_pydata(piece.points, [], faces)
        slots: dict[Any, int] = {}
        for paint in dict.fromkeys(paints):
            if (key := (paint.finish, paint.glow)) not in self.materials:
                self.materials[key] = make_material(paint, self.rng)
            if key not in slots:
                slots[key] = len(slots)
                mesh.materials.append(self.materials[key])
        mesh.polygons.foreach_set("material_index", [slots[p.finish, p.glow] for p in paints])
        mesh.polygons.foreach_set("use_smooth", smooth)
        tints = np.array([(*paint.colour, 1) for paint in paints], np.float32)
        mesh.attributes.new("tint", "FLOAT_COLOR", "FACE").data.foreach_set("color", tints.ravel())
        _project_uvs(mesh, np.array(piece.points, np.float32), faces)
        return mesh


def _project_uvs(mesh: bpy.types.Mesh, points: np.ndarray, faces: tuple[Any, ...]) -> None:
    """UVs in metres, along whichever axis each face is turned to."""
    normals = np.empty(3 * len(faces), np.float32)
    mesh.polygon_normals.foreach_get("vector", normals)
    axes = np.abs(normals).reshape(-1, 3).argmax(1).repeat([len(face) for face in faces])
    corners = points[[index for face in faces for index in face]]
    uvs = np.take_along_axis(corners, np.array([[1, 2], [0, 2], [0, 1]])[axes], 1)
    mesh.uv_layers.new().uv.foreach_set("vector", uvs.ravel())
