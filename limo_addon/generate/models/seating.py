"""Chairs, sofas and beds."""

import math
from random import Random

from ..looks import BLACK, Look, any_colour, neutral
from ..pieces import Paint, Piece


def chair(rng: Random, look: Look) -> Piece:
    piece, top = Piece("Chair"), rng.uniform(0.8, 0.98)
    frame = rng.choice([look.wood, look.wood, look.metal])
    seat = rng.choice([look.wood, look.cloth, look.case])
    piece.legs(frame, 0, (0.38, 0.38, 0.43), 0.017, rng.choice([0, 0.15]))
    piece.box(seat, (0, 0, 0.43), (0.44, 0.44, 0.045), 0.015)
    for x in (-0.18, 0.18):
        piece.rod(frame, (x, -0.2, 0.44), (x, -0.24, top - 0.02), 0.015)
    back = rng.choice([0.1, 0.2, top - 0.5])
    piece.box(seat, (0, -0.21, top - back), (0.43, 0.035, back), 0.012, tilt=0.1)
    if back == 0.1:
        for x in (-0.09, 0, 0.09):
            piece.rod(frame, (x, -0.2, 0.44), (x, -0.215, top - 0.08), 0.009)
    return piece


def swivel_chair(rng: Random, look: Look) -> Piece:
    piece, cloth = Piece("Office chair"), rng.choice([BLACK, BLACK, look.cloth])
    for spoke in range(5):
        angle = spoke * math.tau / 5
        piece.rod(BLACK, (0, 0, 0.11), (0.3 * math.cos(angle), 0.3 * math.sin(angle), 0.02), 0.02)
    piece.rod(look.metal, (0, 0, 0.1), (0, 0, 0.44), 0.025)
    piece.box(cloth, (0, 0, 0.43), (0.48, 0.47, 0.08), 0.035)
    piece.rod(BLACK, (0, -0.22, 0.45), (0, -0.28, 0.75), 0.025)
    piece.box(cloth, (0, -0.22, 0.58), (0.44, 0.06, rng.uniform(0.35, 0.58)), 0.03, tilt=0.12)
    for x in (-0.26, 0.26):
        piece.rod(BLACK, (0.9 * x, 0, 0.46), (x, 0, 0.66), 0.013)
        piece.box(BLACK, (x, 0, 0.66), (0.05, 0.26, 0.025))
    return piece


def stool(rng: Random, look: Look) -> Piece:
    piece = Piece("Stool")
    piece.legs(look.metal, 0, (0.34, 0.34, 0.66), 0.013, 0.4)
    piece.lathe(rng.choice([look.wood, look.cloth]), (0, 0, 0.66), [(0.17, 0), (0.17, 0.04)])
    return piece


def sofa(rng: Random, look: Look, seats: int) -> Piece:
    piece = Piece("Sofa" if seats > 1 else "Armchair")
    cloth = look.cloth if seats > 1 else rng.choice([look.cloth, look.accent])
    each, arm, soft = rng.uniform(0.56, 0.7), rng.uniform(0.1, 0.22), rng.uniform(0.03, 0.08)
    width, lift, rest = seats * each, rng.uniform(0.04, 0.16), rng.uniform(0.52, 0.66)
    piece.legs(look.wood, 0.45, (width + arm, 0.7, lift + 0.02), 0.025)
    piece.box(cloth, (0, 0.46, lift), (width + 0.04, 0.82, 0.3 - lift), 0.02)
    piece.box(cloth, (0, 0.13, lift), (width + arm, 0.2, 0.76 - lift), soft)
    for side in (-1, 1):
        piece.box(cloth, (side * (width + arm) / 2, 0.46, lift), (arm, 0.88, rest - lift), soft)
        if rng.random() < 0.7 and seats > 1:
            cushion = rng.choice([look.accent, Paint("fabric", any_colour(rng))])
            at = (side * (width / 2 - 0.22), 0.52, 0.44)
            piece.box(cushion, at, (0.4, 0.13, 0.38), 0.06, side * rng.uniform(0, 0.5), 0.4)
    for seat in range(seats):
        x = (seat + 0.5) * each - width / 2
        piece.box(cloth, (x, 0.57, 0.3), (each, 0.68, 0.15), 0.05)
        piece.box(cloth, (x, 0.33, 0.43), (each, 0.17, 0.44), 0.07, tilt=0.22)
    return piece


def bed(rng: Random, look: Look, width: float) -> Piece:
    piece, frame = Piece("Bed"), rng.choice([look.wood, look.cloth, look.case])
    sheet, top = Paint("fabric", neutral(rng, 0.65, 0.82)), rng.uniform(0.48, 0.62)
    piece.legs(look.wood, 1.05, (width - 0.1, 1.9, 0.14), 0.03)
    piece.box(frame, (0, 1.07, 0.12), (width + 0.06, 2.06, top - 0.32))
    piece.box(frame, (0, 0.05, 0.05), (width + 0.1, 0.08, rng.uniform(0.85, 1.25)), 0.025)
    piece.box(sheet, (0, 1.08, top - 0.22), (width, 1.98, 0.22), 0.06)
    duvet = rng.choice([sheet, look.accent, Paint("fabric", any_colour(rng))])
    piece.box(duvet, (0, 1.42, top - 0.27), (width + 0.12, 1.46, 0.33), 0.08)
    piece.box(sheet, (0, 0.8, top - 0.2), (width + 0.15, 0.3, 0.29), 0.07, rng.gauss(0, 0.03))
    if rng.random() < 0.6:
        piece.box(look.accent, (0, 1.8, top - 0.3), (width + 0.16, 0.5, 0.38), 0.07)
    for x in (-width / 4, width / 4) if width > 1.3 else (0,):
        piece.box(sheet, (x, 0.34, top + 0.04), (0.64, 0.42, 0.14), 0.06, rng.gauss(0, 0.1), -0.4)
    return piece
