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

    def uniform_map(self) -> Tensor:
        """The baseline: the plate's mean colour, in every direction."""
        return tone.decode(self.plate / 255).mean((1, 2), keepdim=True).expand(3, 256, 512)


def trials(panorama: Tensor, headings: int, pitch: float = 0, lens: Lens = LENS) -> Iterator[Trial]:
    for index in range(headings):
        camera = Camera(lens, orientation(360 * index / headings, pitch))
        scene = photograph(panorama, lens, camera.rotation, 384, round(384 / lens.aspect))
        exposure = tone.auto_exposure(scene)
        yield Trial(camera, tone.to_bytes(scene * exposure), panorama * exposure)
