"""A plan's floor, walls and ceiling, with their windows and doors. Windows have no glass."""

import math
from random import Random

from .looks import Look, any_colour, neutral
from .pieces import Paint, Piece
from .plans import Opening, Plan, Wall

_REVEAL = 0.2  # How thick walls are, at an opening.


def build_shell(rng: Random, plan: Plan, look: Look) -> Piece:
    shell = Piece("Floor")
    shell.face(look.floor, [(x, y, 0) for x, y in plan.outline])
    top = Piece("Ceiling")
    shell.add(top)
    if not plan.roofs:
        top.face(look.ceiling, [(x, y, plan.height) for x, y in reversed(plan.outline)])
    width, depth = plan.size
    for x in (0, width) if plan.rise else ():
        ridge = (x, depth / 2, plan.height + plan.rise)
        top.face(look.wall, [(x, 0, plan.height), (x, depth, plan.height), ridge])
    feature, skirting = rng.choice(plan.walls), rng.uniform(0.06, 0.16)
    panes = (0.55, 0.7) if plan.bays else (rng.uniform(0.5, 1.4), rng.choice([0.5, 1.1, 3, 3]))
    dressing = None if plan.bays else rng.choice([_curtains, _curtains, _blind, None])
    cloth = Paint("fabric", rng.choice([any_colour(rng), neutral(rng, 0.4, 0.8)]))
    cornice = rng.random() < 0.35
    for wall in plan.walls:
        piece = _pierced("Wall", wall, look.feature if wall is feature else look.wall)
        shell.children.append((piece, wall.matrix))
        for start, end in _spans(wall, [hole for hole in wall.openings if hole.low < skirting]):
            piece.box(look.trim, ((start + end) / 2, 0.009, 0), (end - start, 0.016, skirting))
        if cornice:
            piece.box(
                look.trim,
                (wall.length / 2, 0, plan.height - 0.1),
                (wall.length, 0.1, 0.2),
                tilt=0.01,
            )
        for hole in wall.openings:
            if hole.kind != "window":
                _door(piece, rng, hole, look)
                continue
            _frame(piece, hole, look.trim, panes)
            piece.box(
                look.trim, (hole.middle, -0.04, hole.low - 0.025), (hole.width + 0.1, 0.2, 0.03)
            )
            if dressing:
                dressing(piece, rng, hole, cloth)
    for roof in plan.roofs:
        piece = _pierced("Roof", roof, look.ceiling)
        shell.children.append((piece, roof.matrix))
        for hole in roof.openings:
            _frame(piece, hole, look.trim, (0.7, 3))
    return shell


def _spans(wall: Wall, holes: list[Opening]) -> list[tuple[float, float]]:
    """The stretches of a wall between these openings."""
    cuts = sorted(hole.middle + side * hole.width / 2 for hole in holes for side in (-1, 1))
    return list(zip([0, *cuts[1::2]], [*cuts[::2], wall.length], strict=True))


def _pierced(name: str, wall: Wall, paint: Paint) -> Piece:
    piece, over = Piece(name), 0.002  # Walls cross a little, so that no light leaks in.
    for start, end in _spans(wall, wall.openings):
        start, end = start - over * (start == 0), end + over * (end == wall.length)
        piece.plate(paint, ((start + end) / 2, 0, -over), end - start, wall.height + 2 * over)
    for hole in wall.openings:
        piece.plate(paint, (hole.middle, 0, -over), hole.width, hole.low + over)
        piece.plate(paint, (hole.middle, 0, hole.high), hole.width, wall.height - hole.high + over)
        piece.loft(paint, [_outline(hole, y) for y in (0, -_REVEAL)], caps=False)
    return piece


def _outline(hole: Opening, y: float) -> list[tuple[float, float, float]]:
    left, right = hole.middle - hole.width / 2, hole.middle + hole.width / 2
    return [(left, y, hole.low), (left, y, hole.high), (right, y, hole.high), (right, y, hole.low)]


def _frame(piece: Piece, hole: Opening, paint: Paint, pane: tuple[float, float]) -> None:
    height = hole.high - hole.low
    columns, rows = max(1, round(hole.width / pane[0])), max(1, round(height / pane[1]))
    for column in range(columns + 1):
        x, bar = (
            hole.middle + hole.width * (column / columns - 0.5),
            0.04 if 0 < column < columns else 0.1,
        )
        piece.box(paint, (x, -0.13, hole.low), (bar, 0.05, height))
    for row in range(rows + 1):
        bar = 0.03 if 0 < row < rows else 0.1
        piece.box(
            paint,
            (hole.middle, -0.13, hole.low + height * row / rows - bar / 2),
            (hole.width, 0.044, bar),
        )


def _curtains(piece: Piece, rng: Random, hole: Opening, cloth: Paint) -> None:
    top, low = hole.high + 0.12, rng.choice([0.03, max(0.03, hole.low - 0.15)])
    for side in (-1, 1):
        edge, folds = (
            hole.middle + side * (hole.width / 2 + 0.25),
            int(8 + rng.uniform(0, 5) * hole.width),
        )
        wave = [
            (edge - side * 0.04 * step, 0.1 + 0.03 * math.sin(1.9 * step)) for step in range(folds)
        ]
        ring = wave + [(x, y - 0.004) for x, y in reversed(wave)]
        piece.loft(cloth, [[(x, y, z) for x, y in ring] for z in (low, top)], caps=False)
    reach = hole.width / 2 + 0.28
    piece.rod(cloth, (hole.middle - reach, 0.1, top), (hole.middle + reach, 0.1, top), 0.014)


def _blind(piece: Piece, rng: Random, hole: Opening, cloth: Paint) -> None:
    for slat in range(int((hole.high - hole.low) * rng.uniform(0.15, 0.7) / 0.07)):
        at = (hole.middle, -0.05, hole.high - 0.03 - 0.07 * slat)
        piece.box(cloth, at, (hole.width - 0.02, 0.05, 0.003), tilt=-0.45)


def _door(piece: Piece, rng: Random, hole: Opening, look: Look) -> None:
    x, width, high = hole.middle, hole.width, hole.high
    for side in (-1, 1):
        piece.box(look.trim, (x + side * (width / 2 + 0.03), 0.005, 0), (0.08, 0.04, high))
    piece.box(look.trim, (x, 0.005, high - 0.005), (width + 0.15, 0.044, 0.08))
    if hole.kind == "doorway":  # An unlit passage, which gives the view depth.
        passage, length = Opening("doorway", x, width + 0.5, 0, high + 0.25), rng.uniform(1.3, 3)
        mouth, near, far = (
            _outline(hole, -_REVEAL),
            _outline(passage, -_REVEAL),
            _outline(passage, -length),
        )
        piece.loft(look.wall, [mouth, near, far], caps=False)
        piece.face(look.wall, far)
        piece.box(look.floor, (x, -length / 2, -0.05), (passage.width, length, 0.052))
        return
    leaf = rng.choice([look.trim, look.wood])
    piece.box(leaf, (x, -0.05, -0.01), (width + 0.02, 0.04, high + 0.02))
    for low, tall in ((0.15, 0.7), (1.0, high - 1.15)):
        piece.box(leaf, (x, -0.03, low), (width - 0.26, 0.02, tall))
    piece.box(look.metal, (x + width / 2 - 0.11, 0, 1.0), (0.13, 0.05, 0.022))
