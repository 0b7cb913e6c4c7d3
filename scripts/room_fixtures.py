"""Render the rooms and clips that `limo bench` measures the estimator on.

    python scripts/room_fixtures.py BLENDER DIR

This runs on the backend's Python. No model was trained or tuned on these seeds.
"""

import sys
from dataclasses import replace
from pathlib import Path

from limo.dataset.blender import Blender
from limo.dataset.generating import generate
from limo.dataset.recipe import Kind, Motion, Recipe
from limo.progress import BarProgress

ROOM = Recipe(
    kind=Kind.INDOOR,
    style="home",
    views=1,
    probes=5,
    size=(384, 256),
    samples=8,
    map_width=256,
    map_samples=8,
    balls=0,
    light_passes=False,
)
_SMALLER = replace(ROOM, map_width=128, map_samples=16)
_MOTIONS = (Motion.PROBE, Motion.CAMERA, Motion.LIGHT, Motion.ALL)
SETS = {
    "rooms": (ROOM, range(910_001, 910_015)),
    "halls": (replace(ROOM, style="hall"), range(920_001, 920_013)),
    "patches": (replace(_SMALLER, targeted=1, probes=6), range(930_001, 930_015)),
    "clips": (
        replace(_SMALLER, motions=_MOTIONS, probes=1, size=(288, 192), samples=6),
        range(940_001, 940_004),
    ),
}

if __name__ == "__main__":
    for name, (recipe, seeds) in SETS.items():
        generate(
            Path(sys.argv[2], name), [recipe], seeds, Blender(sys.argv[1]), progress=BarProgress()
        )
