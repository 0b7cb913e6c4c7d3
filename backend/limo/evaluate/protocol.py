"""The views that accuracy figures use: level, 3:2, 65 degrees wide, exposed alike, 8-bit."""

from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from limo import tone
from limo.geometry.camera import Camera, Lens
from limo.geometry.rotation import orientation
from limo.geometry.views import photograph

LENS = Lens(65, 3 / 2)


@dataclass(frozen=True, eq=False)
class Trial:
    camera: Camera
    plate: Tensor  # [3, H, W] sRGB bytes.
    truth: Tensor  # The panorama, at the plate's exposure.


def uniform_map(plate: Tensor) -> Tensor:
    """The baseline: the mean colour of a plate's sRGB bytes, in every direction."""
    return tone.decode(plate / 255).mean((1, 2), keepdim=True).expand(3, 256, 512)


def trials(panorama: Tensor, headings: int, pitch: float = 0, lens: Lens = LENS) -> Iterator[Trial]:
    for index in range(headings):
        yield from film(panorama, [Camera(lens, orientation(360 * index / headings, pitch))])


def film(panorama: Tensor, cameras: list[Camera]) -> list[Trial]:
    """The frames of one shot, all exposed as the first is."""
    scenes = [
        photograph(panorama, c.lens, c.rotation, 384, round(384 / c.lens.aspect)) for c in cameras
    ]
    exposure = tone.auto_exposure(scenes[0])
    truth = panorama * exposure
    pairs = zip(cameras, scenes, strict=True)
    return [Trial(camera, tone.to_bytes(scene * exposure), truth) for camera, scene in pairs]
