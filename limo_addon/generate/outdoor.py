"""A central building, vehicle or plant on a ground, among scattered things."""

import math
from collections.abc import Callable
from functools import partial
from random import Random

import bpy
from mathutils import Matrix

from .looks import PAPER, colour, neutral
from .models import industry, plants, street
from .pieces import Paint, Piece, pose
from .stage import Stage

MEAN = 0.15  # The linear value that a view should average.
SUBJECTS: dict[str, Callable[[Random], Piece]] = {
    "building": partial(street.building, most_floors=2),
    "vehicle": street.vehicle,
    "plant": plants.tree,
}


def ground(rng: Random) -> Piece:
    grass = Paint("soil", colour(rng, (0.17, 0.28), (0.55, 0.85), (0.1, 0.22)))
    sand = Paint("soil", colour(rng, (0.06, 0.11), (0.3, 0.6), (0.15, 0.5)))
    asphalt, snow = Paint("concrete", neutral(rng, 0.07, 0.2)), Paint("plaster", (0.7, 0.72, 0.75))
    paint = rng.choices([grass, sand, asphalt, _paving(rng), snow], [7, 4, 4, 5, 0.6])[0]
    piece = Piece("Ground")
    piece.face(
        paint,
        [
            (150 * math.cos(step * math.tau / 24), 150 * math.sin(step * math.tau / 24), 0)
            for step in range(24)
        ],
    )
    return piece


def build_outdoors(stage: Stage, subject: str) -> tuple[list[bpy.types.Object], float]:
    """Returns the central objects, and the irradiance that exposes this ground well."""
    rng = stage.rng

    def model(make: Callable[[Random], Piece]) -> Piece:
        return stage.library.replace(make(rng), room=4)  # The layout adapts to its size.

    land, centre = ground(rng), model(SUBJECTS[subject])
    (plane,) = stage.put(land, pose())
    if material := stage.library.ground_material():
        _cover(plane.data, material)
    made = stage.put(centre, pose(turn=rng.gauss(0, 0.1)))
    taken = [(0.0, 0.0, _radius(centre))]
    inner, town = taken[0][2], rng.random() < 0.6
    road = (
        (0 if subject == "vehicle" else inner + 4.5) if rng.random() < 0.25 + 0.5 * town else None
    )
    if road is not None:
        stage.put(_road(rng), pose(0, road))
    elif rng.random() < 0.5:
        yard = Piece("Yard")
        yard.box(_paving(rng), (0, 0, -0.05), (2 * inner + rng.uniform(2, 12), 2 * inner + 5, 0.06))
        stage.put(yard, pose())

    def scatter(
        make: Callable[[Random], Piece], kinds: int, count: int, near: float, far: float
    ) -> None:
        pieces = [(piece, _radius(piece)) for piece in map(model, [make] * min(kinds, count))]
        for _ in range(count):
            (piece, radius), size = rng.choice(pieces), rng.uniform(0.85, 1.15)
            angle, away = rng.uniform(0, math.tau), inner + rng.uniform(near, far)
            x, y, turn = away * math.cos(angle), away * math.sin(angle), rng.uniform(0, math.tau)
            if piece.name in ("Building", "Fence", "Vehicle"):
                turn, size = rng.randrange(4) * math.pi / 2, 1
            if road is not None and piece.name == "Vehicle":
                y, turn = road + math.copysign(1.7, y), math.pi * (y > 0)
            elif road is not None and abs(y - road) < 3.5 + radius:
                continue
            if all(math.hypot(x - a, y - b) > 0.85 * (radius + other) for a, b, other in taken):
                taken.append((x, y, radius))
                stage.put(piece, pose(x, y, 0, turn) @ Matrix.Scale(size, 4))

    if road is not None and town and rng.random() < 0.5:  # A street, built up along one side.
        x, houses = (
            rng.uniform(-50, -40),
            [model(partial(street.building, most_floors=4)) for _ in range(3)],
        )
        while x < 45:
            radius = _radius(house := rng.choice(houses))
            taken.append((x + 0.85 * radius, road + 7 + 0.7 * radius, radius))
            stage.put(house, pose(*taken[-1][:2]))
            x += 1.7 * radius + rng.choice([0, 0, 6])
    if not town and rng.random() < 0.5:
        stage.put(_hills(rng, land.faces[0][1]), pose())
    # Tall things keep their distance, or all would lie in their shadow.
    scatter(street.building, 3, rng.randint(6, 16) if town else rng.randint(0, 3), 16, 50)
    scatter(plants.tree, 2, rng.randint(3, 12) if town else rng.randint(10, 35), 6, 50)
    scatter(street.vehicle, 3, rng.randint(1, 6) if town else rng.randint(0, 1), 2, 22)
    scatter(plants.bush, 2, rng.randint(4, 22), 0.5, 22)
    scatter(street.post, 3, rng.randint(5, 14) if town else 3, 0.5, 16)
    scatter(plants.rock, 2, 0 if town else rng.randint(4, 20), 0.5, 18)
    for make in (street.bench, street.fence, industry.barrel, industry.crate):
        scatter(make, 1, rng.randint(0, 4), 1, 14)
    albedo = 0.5 * sum(land.faces[0][1].colour) / 3 + 0.11  # The sky and the rest are in view too.
    return made, MEAN * math.pi / albedo


def _cover(mesh: bpy.types.Mesh, material: bpy.types.Material) -> None:
    """One repeat of its textures spans 2 m, whether it maps them by UV or generated coordinates."""
    mesh.materials[0], mesh.use_auto_texspace, mesh.texspace_size = material, False, (1, 1, 1)
    for corner in mesh.uv_layers[0].uv:
        corner.vector /= 2


def _radius(piece: Piece) -> float:
    low, high = piece.bounds()
    return math.hypot(*(high - low)[:2]) / 2


def _hills(rng: Random, paint: Paint) -> Piece:
    piece = Piece("Hills")
    for _ in range(rng.randint(3, 8)):
        angle, radius, height = rng.uniform(0, math.tau), rng.uniform(25, 50), rng.uniform(3, 13)
        profile = [
            (radius * (1 - t), height * t * t * (3 - 2 * t)) for t in (0, 0.25, 0.5, 0.75, 0.98)
        ]
        piece.lathe(paint, (110 * math.cos(angle), 110 * math.sin(angle), -0.1), profile, 16)
    return piece


def _paving(rng: Random) -> Paint:
    finish = rng.choice(["paving", "paving", "cobbles", "panels", "concrete"])
    return Paint(finish, colour(rng, (0.03, 0.12), (0, 0.4), (0.15, 0.42)))


def _road(rng: Random) -> Piece:
    piece, pavement = Piece("Road"), _paving(rng)
    piece.box(Paint("concrete", neutral(rng, 0.06, 0.16)), (0, 0, -0.05), (280, 6.6, 0.06))
    for y in (-4.1, 4.1):
        piece.box(pavement, (0, y, -0.05), (280, 1.6, 0.14))
    for x in range(-60, 60, 5):
        piece.box(PAPER, (x, 0, 0), (2, 0.12, 0.013))
    return piece
