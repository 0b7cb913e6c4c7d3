"""The demo: film a real panorama, estimate its light in Blender, and compare with the truth.

`python scripts/run.py demo` calls this, on the backend's interpreter.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import torch

from limo import pictures, tone
from limo.evaluate.metrics import ball_rmse
from limo.evaluate.protocol import Trial, uniform_map
from limo.geometry.camera import Camera, Lens
from limo.geometry.rotation import orientation
from limo.geometry.views import photograph
from limo.media.movies import write_movie
from limo.media.stills import read_linear, write_image
from limo.results import map_name

PANORAMA = "sunset.exr"
FRAMES, SWITCH = 36, 24
WIDTH, HEIGHT = 640, 360
DUSK = torch.tensor([0.5, 0.36, 0.24]).view(3, 1, 1)


def film(panorama: torch.Tensor) -> list[Trial]:
    """A 70-degree pan, in which the light drops and warms on one frame."""
    lens = Lens(65, WIDTH / HEIGHT)
    cameras = [Camera(lens, orientation(-170 + 2 * index, -4)) for index in range(FRAMES)]
    lit = panorama * tone.auto_exposure(photograph(panorama, lens, cameras[0].rotation, 64, 36))
    truths = [lit] * (SWITCH - 1) + [lit * DUSK] * (FRAMES - SWITCH + 1)
    return [
        Trial(camera, tone.to_bytes(photograph(truth, lens, camera.rotation, WIDTH, HEIGHT)), truth)
        for camera, truth in zip(cameras, truths, strict=True)
    ]


def main(blender: Path, fixtures: Path, folder: Path) -> None:
    frames = film(torch.from_numpy(read_linear(fixtures / "panoramas" / PANORAMA)))
    write_movie(folder / "plate.mp4", (frame.plate.numpy() for frame in frames))
    track = {"fov": 65, "rotations": [frame.camera.rotation.tolist() for frame in frames]}
    (folder / "track.json").write_text(json.dumps(track), encoding="utf-8")
    script = Path(__file__).with_name("demo_scene.py")
    command: list[str | Path] = [blender, "--background", "--python", script, "--", folder]
    subprocess.run(command, check=True, env={**os.environ, "LIMO_PYTHON": sys.executable})

    rows = []
    for number in (1, SWITCH - 1, SWITCH):
        frame = frames[number - 1]
        rotation = frame.camera.rotation
        ours = torch.from_numpy(read_linear(folder / "hdri" / map_name(number)))
        plate = (f"plate, frame {number}", pictures.plate_tile(tone.decode(frame.plate / 255)))
        maps = {"our map": ours, "true map": frame.truth}
        rows.append(
            [plate, *(t for n, m in maps.items() for t in pictures.map_tiles(m, rotation, n))]
        )
        errors = [
            ball_rmse(m, frame.truth, rotation)["diffuse"] for m in (ours, uniform_map(frame.plate))
        ]
        print(
            "Frame {}: diffuse-ball RMSE {:.2f}; a uniform map's is {:.2f}".format(number, *errors)
        )
    write_image(folder / "demo.png", pictures.contact_sheet(rows))
    print(f"Look at {folder / 'demo.png'}, and open {folder / 'demo.blend'}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
