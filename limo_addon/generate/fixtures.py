"""Lamp fixtures. Each is built lit or unlit, about its socket, and gives off about `flux` watts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any

from mathutils import Matrix

from .looks import BLACK, GLASS, WHITE, Look, any_colour, scaled
from .pieces import Paint, Piece, Triple, pose


@dataclass
class Fixture:
    rng: Random
    look: Look
    flux: float  # 0 if it is off.
    colour: Triple  # Of mean 1.
    size: float  # A screen's or strip's width; the drop from a ceiling.
    body: Piece = field(default_factory=lambda: Piece("Lamp"))
    lamps: list[tuple[str, Matrix, dict[str, Any]]] = field(default_factory=list)

    def glow(
        self, area: float, share: float = 1, finish: str = "matte", albedo: float = 0.6
    ) -> Paint:
        """Paint for a surface of `area` m² that gives off `share` of the light."""
        radiance = scaled(self.colour, share * self.flux / (math.pi * area))
        return Paint(finish, (albedo,) * 3, radiance if self.flux else None)

    def shine(self, kind: str, matrix: Matrix, share: float, **settings: Any) -> None:
        if self.flux:
            peak = max(self.colour)
            settings |= {"energy": share * self.flux * peak, "color": scaled(self.colour, 1 / peak)}
            self.lamps.append((kind, matrix, settings))

    def beam(self, matrix: Matrix, degrees: float, share: float = 1) -> None:
        """A spot lamp along -Z. Blender counts its watts over the whole sphere."""
        part = (1 - math.cos(0.4 * math.radians(degrees))) / 2
        cone = {"spot_size": math.radians(degrees), "spot_blend": 0.5, "shadow_soft_size": 0.025}
        self.shine("SPOT", matrix, share / part, **cone)

    def shade(self, z: float, radius: float, y: float = 0) -> None:
        """A cloth shade about a bulb at height `z`."""
        top, half = radius * self.rng.uniform(0.6, 1), radius * self.rng.uniform(0.55, 0.8)
        area = math.tau * (radius + top) * half
        # The lining is dark, as a bright one so near the bulb would only make noise.
        for paint, inset in (
            (self.glow(area, 0.22, "shade"), 0),
            (self.glow(area, 0.3, "shade", 0.1), 0.004),
        ):
            self.body.lathe(
                paint, (0, y, z), [(radius - inset, -half), (top - inset, half)], 16, False
            )
        self.shine("POINT", pose(0, y, z), 1.4, shadow_soft_size=0.03)

    def globe(self, at: Triple, radius: float, share: float = 1) -> None:
        self.body.ball(self.glow(4 * math.pi * radius**2, share), at, (radius,) * 3)

    def dome(self, at: Triple, radius: float, degrees: float, tilt: float = 0) -> None:
        """An opaque reflector, whose mouth is at `at` and faces down."""
        paint = self.rng.choice([self.look.metal, WHITE, Paint("satin", any_colour(self.rng))])
        profile = [(radius, 0), (0.8 * radius, 0.55 * radius), (0.2 * radius, radius)]
        self.body.lathe(paint, at, profile, caps=False, tilt=tilt)
        lens = self.glow(math.pi * radius**2, 0.04, "shade", 0.3)
        self.body.lathe(lens, at, [(0.001, 0.01), (0.95 * radius, 0.01)], caps=False, tilt=tilt)
        self.beam(pose(*at, 0, tilt) @ pose(0, 0, -0.03), degrees)

    def panel(self, z: float, width: float, depth: float) -> None:
        """A flat housing at height `z`, with a diffuser that faces down."""
        self.body.box(WHITE, (0, 0, z), (width + 0.02, depth + 0.02, 0.009))
        x, y, z = width / 2, depth / 2, z - 0.002
        self.body.face(self.glow(width * depth), [(x, y, z), (x, -y, z), (-x, -y, z), (-x, y, z)])

    def stem(self, start: float, end: float, foot: float = 0) -> None:
        self.body.rod(self.look.metal, (0, 0, start), (0, 0, end), 0.012 if foot else 0.006)
        if foot:
            self.body.lathe(self.look.metal, (0, 0, start), [(foot, 0), (foot, 0.02)])


def table_lamp(f: Fixture) -> None:
    if f.rng.random() < 0.2:
        f.stem(0, 0.08, 0.06)
        return f.globe((0, 0, 0.18), 0.11)
    belly = f.rng.uniform(0.02, 0.08)
    profile = [(0.05, 0), (belly, 0.09), (0.8 * belly, 0.18), (0.012, 0.27), (0.01, 0.32)]
    f.body.lathe(Paint("gloss", any_colour(f.rng)), (0, 0, 0), profile)
    f.shade(0.38, f.rng.uniform(0.12, 0.18))


def floor_lamp(f: Fixture) -> None:
    height, kind = f.rng.uniform(1.35, 1.7), f.rng.random()
    f.stem(0, height - 0.1, 0.14)
    if kind < 0.6:
        f.shade(height, f.rng.uniform(0.17, 0.24))
    elif kind < 0.75:
        f.globe((0, 0, height), 0.15)
    else:
        f.dome((0, 0, height + 0.04), 0.15, 130, math.pi)


def desk_lamp(f: Fixture) -> None:
    f.stem(0, 0.3, 0.075)
    f.body.rod(f.look.metal, (0, 0, 0.3), (0, 0.2, 0.58), 0.009)
    f.dome((0, 0.22, 0.51), 0.08, 150, 0.4)


def sconce(f: Fixture) -> None:
    f.body.box(f.look.metal, (0, 0.06, -0.13), (0.04, 0.12, 0.03))
    if f.rng.random() < 0.35:
        f.globe((0, 0.14, -0.02), 0.085)
    else:
        f.shade(0, 0.1, 0.14)


def screen(f: Fixture) -> None:
    height = 0.5625 * f.size
    f.body.plate(
        f.glow(f.size * height, 1.6, "picture", 0.02) if f.flux else GLASS,
        (0, 0, 0),
        f.size,
        height,
    )


def strip(f: Fixture) -> None:
    f.panel(-0.002, f.size, 0.03)


def pendant(f: Fixture) -> None:
    kind, radius = f.rng.random(), f.rng.uniform(0.13, 0.24)
    f.stem(-f.size + 0.08, 0)
    if kind < 0.35:
        f.shade(-f.size, radius + 0.04)
    elif kind < 0.65:
        f.globe((0, 0, -f.size), 0.8 * radius)
    else:
        f.dome((0, 0, 0.1 - f.size - radius), radius, 140)


def chandelier(f: Fixture) -> None:
    f.stem(-f.size, 0)
    for arm in range(3):
        x, y = 0.3 * math.cos(arm * math.tau / 3), 0.3 * math.sin(arm * math.tau / 3)
        f.body.rod(f.look.metal, (0, 0, -f.size), (x, y, -f.size), 0.008)
        f.globe((x, y, 0.06 - f.size), 0.07, 1 / 3)


def flush(f: Fixture) -> None:
    radius = f.rng.uniform(0.15, 0.24)
    profile = [(0.55 * radius, -0.11), (radius, -0.05), (radius, -0.02)]
    f.body.lathe(f.glow(1.5 * math.pi * radius**2), (0, 0, 0), profile, caps=False)
    f.body.lathe(
        f.glow(1.5 * math.pi * radius**2), (0, 0, 0), [(0.001, -0.12), profile[0]], caps=False
    )
    f.body.lathe(f.look.metal, (0, 0, -0.02), [(radius + 0.01, 0), (radius + 0.01, 0.019)])


def troffer(f: Fixture) -> None:
    f.panel(-0.012, *f.rng.choice([(0.58, 0.58), (1.18, 0.28), (1.18, 0.58), (1.4, 0.1)]))


def downlight(f: Fixture) -> None:
    lens = f.glow(math.pi * 0.05**2, 0.03, "shade")
    f.body.lathe(lens, (0, 0, -0.004), [(0.001, 0), (0.05, 0)], 10, False)
    f.beam(pose(0, 0, -0.035), f.rng.uniform(80, 140))


def high_bay(f: Fixture) -> None:
    f.stem(-f.size + 0.25, 0)
    f.body.lathe(f.look.trim, (0, 0, -f.size), [(0.3, 0), (0.26, 0.14), (0.08, 0.3)], 14, False)
    f.body.lathe(
        f.glow(0.26, 0.08, "shade"), (0, 0, 0.02 - f.size), [(0.001, 0), (0.29, 0)], 14, False
    )
    f.shine("AREA", pose(0, 0, -f.size), 0.9, shape="DISK", size=0.5)


def tube(f: Fixture) -> None:
    for x in (-0.6, 0.6):
        f.body.rod(BLACK, (x, 0, 0.02 - f.size), (x, 0, 0), 0.005)
    f.body.rod(f.glow(1.6 * 0.17), (-0.8, 0, -f.size), (0.8, 0, -f.size), 0.03, 4)


def floodlight(f: Fixture) -> None:
    f.body.box(BLACK, (0, 0.15, 0.1), (0.06, 0.3, 0.06))
    f.dome((0, 0.38, 0), 0.14, f.rng.uniform(60, 110), f.rng.uniform(0.4, 1))


def neon(f: Fixture) -> None:
    paint = f.glow(3 * 0.9 * 0.11)
    for x in (-0.3, 0, 0.3):
        f.body.rod(paint, (x, 0.1, -0.45), (x + f.rng.uniform(-0.15, 0.15), 0.1, 0.45), 0.02, 4)


FIXTURES: dict[str, Callable[[Fixture], None]] = {
    build.__name__.replace("_", " "): build
    for build in (
        *(table_lamp, floor_lamp, desk_lamp, sconce, screen, strip, pendant, chandelier),
        *(flush, troffer, downlight, high_bay, tube, floodlight, neon),
    )
}
