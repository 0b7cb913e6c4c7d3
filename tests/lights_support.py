"""A room seen from above, lit by formula, for the tests of light decomposition."""

import cv2
import numpy as np

from limo.evaluate.light_errors import estimation_error, identification_error
from limo.evaluate.time_lapse import Stage
from limo.lights.jobs import decompose_footage
from limo.lights.options import DecomposeOptions
from limo.lights.store import read_lights
from limo.media.stills import write_image
from limo.progress import Progress


def room(seed=0, lamps=4, size=(48, 64), placements=5, suns=10, bounce=0.15, spread=0.35):
    """Lamps over a patterned floor, with posts and people that cast shadows, and a window."""
    generator = np.random.default_rng(seed)
    y, x = np.mgrid[: size[0], : size[1]] / size[1]
    depth = size[0] / size[1]
    floor = np.stack([x, y], -1)
    tiles = generator.uniform(0.25, 0.8, (9, 12, 1)) * generator.uniform(0.8, 1.2, (9, 12, 3))
    albedo = cv2.resize(tiles, size[::-1], interpolation=cv2.INTER_NEAREST)
    albedo *= generator.uniform(0.85, 1.15, (*size, 1))

    def places(count):
        return generator.uniform(0.05, 0.95, (count, 2)) * (1, depth)

    posts = [(place, 0.03) for place in places(4)]
    positions, colours = places(lamps), generator.uniform(0.7, 1.1, (lamps, 3))
    powers = generator.uniform(0.4, 1, lamps) * 2.6 / lamps**0.7

    def lit(position, obstacles):
        """An obstacle shades the floor behind it, for a third of the way to the lamp."""
        way = (position - floor) / 3
        direct = (1 + 9 * (way**2).sum(-1) / spread**2) ** -1.5
        for centre, radius in obstacles:
            along = (((centre - floor) * way).sum(-1) / ((way**2).sum(-1) + 1e-9)).clip(0, 1)
            gap = np.linalg.norm(floor + along[..., None] * way - centre, axis=-1)
            outside = np.linalg.norm(floor - centre, axis=-1) > radius
            direct = direct * (1 - outside * (1.5 - gap / radius).clip(0, 1))
        return direct + bounce * direct.mean()

    def sunlit(hour):
        middle = 0.15 + 0.7 * hour + (hour - 0.5) * y
        patch = (np.abs(x - middle) < 0.08) & (np.abs(y - 0.25) < 0.13)
        return 1.2 * patch + 0.12 / (1 + ((x - middle) ** 2 + (y - 0.25) ** 2) / 0.15)

    renders = []
    for placement in range(placements + 1):
        people = [(place, 0.06) for place in places(2 * (placement > 0))]
        surface = albedo.copy()
        for centre, radius in people:
            surface[np.linalg.norm(floor - centre, axis=-1) < radius] = generator.uniform(0, 0.9, 3)
        lights = [
            lit(position, posts + people)[..., None] * power * colour
            for position, power, colour in zip(positions, powers, colours, strict=True)
        ]
        lights.append((0.35 / (1 + 5 * y))[..., None] * (0.7, 0.85, 1.1))
        lights += [sunlit(hour)[..., None] * (1.1, 1, 0.8) for hour in np.linspace(0, 1, suns)]
        renders.append(np.stack(lights) * surface)
    return Stage(*np.split(np.stack(renders).astype(np.float32), [lamps, lamps + 1], axis=1))


def write_lapse(folder, frames, suffix="png", first=1):
    folder.mkdir(parents=True, exist_ok=True)
    for number, pixels in enumerate(frames, first):
        write_image(folder / f"frame.{number:04d}.{suffix}", pixels.transpose(2, 0, 1))
    return folder


def read_levels(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, ndmin=2)[:, 1:]


def errors(folder, lights, levels):
    """e_EST and e_ID of a folder of lights, which must hold as many as there are."""
    found = np.array([*read_lights(folder).images.values()])
    assert len(found) == len(lights)
    error, matches = estimation_error(found, lights)
    return error, identification_error(read_levels(folder / "levels.csv"), levels, matches)


class Heard(Progress):
    def __init__(self):
        self.text = ""

    def note(self, message):
        self.text += message + "\n"


def decomposed(footage, output, **options):
    """Returns what the command had to say."""
    decompose_footage(footage, output, DecomposeOptions(**options), heard := Heard())
    return heard.text
