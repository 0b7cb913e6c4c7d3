"""LiMo's own output: whole frames, each with one ball painted in at one exposure."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch

from limo.balls.crops import crop_size, cut_exposure, reconcile
from limo.balls.finding import KEPT, find_balls, refine
from limo.balls.following import Follower
from limo.balls.framing import Framing
from limo.balls.layouts import Layout
from limo.balls.spot import Spot
from limo.errors import InputError
from limo.geometry.camera import Lens
from limo.media.plate import Picture
from limo.media.stills import read_picture
from limo.options import FuseOptions, Mark
from limo.progress import SILENT, Progress
from limo.spheres import GENERATED_FLICKER, Spheres
from limo.threads import mapped

_MASK = "sphere_mask.png"


class InpaintedFrames:
    flicker = GENERATED_FLICKER

    def __init__(self, layout: Layout, options: FuseOptions, progress: Progress = SILENT) -> None:
        self._layout, self.numbers, self.files = layout, list(layout.frames), layout.files
        self._framing = Framing(options.shot, options.fov, self.numbers, progress)
        self._follower = options.ball and Follower(self.files[0], {"mirror": options.ball})

    def spheres(self, device: torch.device) -> Iterator[Spheres]:
        size, evs = 0, self._layout.evs
        for number, files in self._layout.frames.items():
            pictures = dict(zip(files, mapped(read_picture, files.values()), strict=True))
            brightest = {material: pictures[material, own[0]] for material, own in evs.items()}
            first = next(iter(brightest.values()))
            for key, picture in pictures.items():
                if picture.pixels.shape != first.pixels.shape:
                    raise InputError(files[key], "is not the size of its frame's other pictures")
            camera = self._framing.camera(number, first)
            spot = self._locate(brightest, camera.lens, next(iter(files.values())))
            size = size or crop_size(spot, camera.lens, first)
            balls = {}
            for material, own in evs.items():
                crops = [
                    cut_exposure(pictures[material, ev], camera.lens, spot, size) for ev in own
                ]
                balls[material] = self._framing.brackets(
                    camera, spot, own, reconcile(crops, own), 1
                )
            yield Spheres.of([number], balls).to(device)

    def _locate(self, pictures: dict[str, Picture], lens: Lens, file: Path) -> Spot:
        """By the user's mark, LiMo's mask, where the two balls differ, or the outline alone."""
        clearest = pictures.get("diffuse") or pictures["mirror"]
        found: Spot | None = None
        if self._follower:
            found = (self._follower.follow(clearest, lens) or {}).get("mirror")
        elif file.with_name(_MASK).exists():
            found = _around(read_picture(file.with_name(_MASK)).pixels[..., 0] > 127, lens)
        elif len(pictures) == 2:
            gap = cv2.absdiff(*(picture.pixels for picture in pictures.values())).max(2)
            found = _around(cv2.medianBlur(gap, 3) > max(4 * np.median(gap), 6), lens)
            sighting = found and refine(clearest, lens, found, 0.25)
            found = sighting.spot if sighting and sighting.score > KEPT else None
        if found is None and not self._follower:
            found = next(iter(find_balls(clearest, lens).values()), None)
        if found is None:
            raise InputError(file, "the ball was not found; mark it with --ball U,V,R")
        return found


def _around(mask: np.ndarray, lens: Lens) -> Spot | None:
    """The ball whose outline is the hull of the mask's largest patch."""
    patches = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not patches:
        return None
    moments = cv2.moments(max(map(cv2.convexHull, patches), key=cv2.contourArea))
    if moments["m00"] < 50:
        return None
    height, width = mask.shape
    x, y = (moments[name] / moments["m00"] + 0.5 for name in ("m10", "m01"))
    radius = np.sqrt(moments["m00"] / np.pi) + 0.25  # The hull runs through the pixels' centres.
    return Spot.of(Mark(x / width, y / height, radius / width), lens)
