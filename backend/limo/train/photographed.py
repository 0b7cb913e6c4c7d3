"""Examples cut from real panoramas."""

import math
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from limo.geometry.camera import Camera, Lens
from limo.geometry.equirect import resize
from limo.geometry.rotation import orientation
from limo.geometry.views import photograph
from limo.predict import tokens
from limo.predict.backbone import PATCH
from limo.predict.sight import RAYS
from limo.train.examples import Example, random_look, vague_bounds
from limo.train.panoramas import Panorama


@dataclass(frozen=True, eq=False)
class Photographed:
    image: Tensor
    truth: Tensor  # On `RAYS`.
    indoor: bool | None

    @classmethod
    def of(cls, panorama: Panorama) -> "Photographed":
        image = panorama.load()
        return cls(image, resize(image, RAYS.width), panorama.indoor)

    def random(self, aspect: float, random: np.random.Generator) -> Example:
        """Level cameras are the most common, as on set."""
        narrow = random.random() < 0.08
        fov = random.uniform(15, 40) if narrow else random.triangular(40, 62, 105)
        span = math.tan(math.radians(fov) / 2) * min(aspect, 1)
        pitches = [0, random.normal(-3, 10), random.uniform(-85, 50)]
        rolls = [0, random.normal(0, 3), random.normal(0, 12)]
        return self.view(
            Lens(math.degrees(2 * math.atan(span)), aspect),
            turn=int(random.integers(RAYS.width)),
            pitch=float(random.choice(pitches, p=[0.4, 0.44, 0.16])),
            roll=float(random.choice(rolls, p=[0.6, 0.3, 0.1])),
            mirrored=random.random() < 0.5,
            **random_look(random, not narrow),
        )

    def into_the_light(self, aspect: float, random: np.random.Generator) -> Example:
        """Few random views hold the sun, yet it decides those that do."""
        row, column = divmod(int(self.truth.sum(0).argmax()), RAYS.width)
        lens = Lens(random.uniform(45, 85) * min(aspect, 1), aspect)
        right, up = random.uniform(-0.5, 0.5, 2) * lens.fov * [1, 1 / aspect]
        pitch = np.clip(90 - 180 * (row + 0.5) / RAYS.height - up, -20, 70)
        turn = round(RAYS.width * (0.5 + right / 360) - column)
        mirrored = random.random() < 0.5
        return self.view(lens, turn, pitch, mirrored=mirrored, **random_look(random, False))

    def view(
        self,
        lens: Lens,
        turn: int,
        pitch: float = 0,
        roll: float = 0,
        mirrored: bool = False,
        faults: bool = False,
        soft: bool = False,
    ) -> Example:
        """`turn` is the heading, in columns of `RAYS`."""
        rows, columns = tokens.token_grid(lens.aspect)
        aim = orientation(turn * 360 / RAYS.width, pitch, -roll if mirrored else roll)
        scene = photograph(self.image, lens, aim, columns * PATCH, rows * PATCH)
        truth = self.truth.roll(turn, -1)
        if mirrored:
            scene, truth = scene.flip(-1), truth.flip(-1)
        camera = Camera(lens, orientation(0, pitch, roll))
        bounds = vague_bounds(scene, camera, self.indoor)
        return Example(scene, camera, [(camera.position, truth)], bounds, faults=faults, soft=soft)
