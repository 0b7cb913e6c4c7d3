"""Time-lapses with known lights, composed from renders of each light alone. Light adds up."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from limo.lights.solving import Array
from limo.media.stills import read_linear


@dataclass(frozen=True)
class Stage:
    """Linear renders, [P, N, H, W, 3] for P placements of people. The first has nobody."""

    lamps: Array
    sky: Array  # N is 1.
    sun: Array  # N places along its path.


@dataclass(frozen=True)
class Plan:
    frames: int = 300
    daylight: bool = False
    people: bool = False
    alone: bool = False  # Whether the footage ends on each light by itself.
    hold: float = 4  # Mean frames from one change of a lamp to the next; 0 redraws all, always.
    dimmed: bool = True
    noise: float = 1  # At 1, about two codes in the mid-tones.
    ambient: float = 0  # Of the sky's light, in every frame.


SUBSETS = {
    "All": Plan(daylight=True, people=True),
    "Artificial": Plan(people=True),
    "Static": Plan(daylight=True),
    "Artificial-Static": Plan(),
    "Sources": Plan(daylight=True, people=True, alone=True),
}


@dataclass(frozen=True)
class TimeLapse:
    frames: Array  # [T, H, W, 3] sRGB bytes.
    lights: Array  # [K, H, W, 3] linear, each at its brightest. Daylight is the last.
    levels: Array  # [T, K]
    daylight: Array  # [T, N] how much of the sky and of each sun is in each frame.
    placements: Array  # [T]


def encode(linear: Array) -> Array:
    """Clip to 0..1 and apply the sRGB curve."""
    linear = linear.clip(0, 1)
    return np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)


def photograph(linear: Array, noise: float, generator: np.random.Generator) -> Array:
    """Bytes, with shot noise, read noise and clipping."""
    sigma = noise * np.sqrt(2e-4 * linear.clip(0) + 1e-6)
    grain = generator.standard_normal(linear.shape, np.float32)
    return (encode(linear + sigma * grain) * 255 + 0.5).astype(np.uint8)


def switch_lamps(plan: Plan, count: int, generator: np.random.Generator) -> Array:
    """[T, count] levels, with two lamps or more on in every frame."""
    levels, state = np.zeros((plan.frames, count)), np.zeros(count)

    def draw() -> Array:
        return generator.uniform(0.2, 1.3, count).clip(0, 1) if plan.dimmed else np.ones(count)

    for frame in range(plan.frames):
        proposal = state if frame and generator.random() * plan.hold > 1 else np.zeros(count)
        while np.count_nonzero(proposal) < 2:
            proposal = draw() * (generator.random(count) < 0.55)
            if frame and plan.hold:
                changed = generator.random(count) < 1.3 / count
                proposal = np.where(changed, draw() * (state == 0), state)
        levels[frame] = state = proposal
    return levels


def pass_day(frames: int, suns: int, generator: np.random.Generator) -> Array:
    """[T, 1 + suns] weights of the sky and the suns: night, a day with clouds, and night."""
    hour = (np.linspace(0, 1, frames) - 0.1) / 0.65
    height = np.sin(np.pi * hour.clip(0, 1)).round(6)
    clouds = np.interp(hour, np.linspace(0, 1, 24), generator.uniform(0.3, 1.2, 24).clip(0, 1))
    near = (1 - np.abs(hour[:, None] * (suns - 1) - np.arange(suns))).clip(0)
    return np.column_stack([height**0.7, near * (height * clouds)[:, None]])


def compose(stage: Stage, plan: Plan, seed: int) -> TimeLapse:
    generator = np.random.default_rng(seed)
    count, frames = stage.lamps.shape[1], plan.frames
    levels = switch_lamps(plan, count, generator)
    day = pass_day(frames, stage.sun.shape[1], generator) * plan.daylight
    stays = np.cumsum(generator.random(frames) < 0.25)
    present = (generator.random(frames + 1) < 0.55) * plan.people
    placements = (generator.integers(1, len(stage.lamps), frames + 1) * present)[stays]
    natural = np.concatenate([stage.sky, stage.sun], 1)
    energy = day @ natural[0].mean((1, 2, 3))
    noon = day[energy.argmax()]
    if plan.alone:
        levels = np.vstack([levels, np.eye(count + 1, count)])
        day = np.vstack([day, np.zeros((count, len(noon))), noon])
        placements = np.pad(placements, (0, count + 1))
        energy = day @ natural[0].mean((1, 2, 3))

    weights = np.hstack([levels, day + plan.ambient * np.eye(1, len(noon))]).astype(np.float32)
    sources = np.concatenate([stage.lamps, natural], 1)
    pictures = [
        photograph(np.tensordot(mix, sources[placement], 1), plan.noise, generator)
        for mix, placement in zip(weights, placements, strict=True)
    ]
    lights = stage.lamps[0]
    if plan.daylight:
        lights = np.concatenate([lights, np.tensordot(noon, natural[0], 1)[None]])
        levels = np.column_stack([levels, energy / energy.max()])
    peaks = np.maximum(levels.max(0), 1e-9)
    lights = (lights * peaks[:, None, None, None]).astype(np.float32)
    return TimeLapse(np.stack(pictures), lights, levels / peaks, day, placements)


def read_stage(folder: Path) -> Stage:
    """From `scripts/light_fixtures.py`, exposed for half of the lamps and half of the sky."""

    def read(placement: Path, kind: str) -> Array:
        kinds = {file: file.stem.split()[0] for file in sorted(placement.glob("*.exr"))}
        files = [f for f, k in kinds.items() if kind == (k if k in ("sky", "sun") else "lamp")]
        return np.array([read_linear(file).transpose(1, 2, 0) for file in files])

    placements = sorted(folder.iterdir())
    lamps, sky = (np.array([read(p, kind) for p in placements]) for kind in ("lamp", "sky"))
    # The sun is rendered in the empty room only. People change it as they change the sky's light.
    floor = 0.05 * np.median(sky)
    sun = read(placements[0], "sun") * ((sky + floor) / (sky[0] + floor)).clip(0, 2)
    grey = (lamps[0].sum(0) + sky[0, 0]).mean(-1) / 2
    exposure = 0.144 / np.exp(np.log(np.maximum(grey, 1e-4 * grey.mean())).mean())
    return Stage(lamps * exposure, sky * exposure, sun * exposure)
