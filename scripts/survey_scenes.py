"""Build many seeds of each kind of scene, and judge their views from tiny renders.

blender --background --python scripts/survey_scenes.py -- [--seeds 200] [--first 1000]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from limo_addon import LimoError
from limo_addon.generate.api import generate_scene

KINDS: dict[str, dict[str, Any]] = {
    "home": {"kind": "INDOOR"},
    "hall": {"kind": "INDOOR", "style": "hall"},
    "outdoor": {"kind": "OUTDOOR"},
}


def grey_view(scene: bpy.types.Scene, file: Path) -> np.ndarray:
    """[8, 12] linear values, each the mean of 32 paths."""
    scene.render.resolution_x, scene.render.resolution_y = 24, 16
    scene.render.use_persistent_data, scene.render.filepath = True, str(file)
    scene.render.image_settings.file_format = "OPEN_EXR"
    scene.cycles.samples, scene.cycles.use_denoising = 8, False
    bpy.ops.render.render(write_still=True)
    image = bpy.data.images.load(str(file))
    pixels = np.array(image.pixels[:]).reshape(8, 2, 12, 2, 4)[..., :3].mean((1, 3, 4))
    bpy.data.images.remove(image)
    return pixels


def is_usable(grey: np.ndarray) -> bool:
    """Within three stops of the intended 0.15, under half black or clipped, and not flat."""
    lost = np.mean((grey < 0.003) | (grey > 1))
    shown = grey.clip(0.003, 1)
    return bool(shown.mean() > 0.15 / 8 and lost < 0.5 and np.log2(shown).std() > 0.25)


def survey(options: dict[str, Any], seeds: range, file: Path) -> str:
    usable, seconds, means = 0, [], []
    for seed in seeds:
        start = time.process_time()
        try:
            made = generate_scene(seed=seed, **options)
        except LimoError as error:
            print(f"Seed {seed}: {error}", file=sys.stderr)
            continue
        seconds.append(time.process_time() - start)
        views = []
        for camera in made.cameras:
            made.scene.camera = camera
            views.append(grey_view(made.scene, file))
        usable += all(map(is_usable, views))
        means += [view.clip(0, 1).mean() for view in views]
    low, middle, high = np.percentile(means, [5, 50, 95])
    return (
        f"{len(seconds)} of {len(seeds)} built, {usable} with four usable views; "
        f"{np.mean(seconds):.2f} CPU s each; mean value {middle:.2f} (90% in {low:.2f}-{high:.2f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--kinds", nargs="+", choices=list(KINDS), default=list(KINDS))
    parser.add_argument("--panoramas")
    given = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [])
    bpy.ops.wm.read_homefile(use_empty=True)
    seeds = range(given.first, given.first + given.seeds)
    with tempfile.TemporaryDirectory() as folder:
        for name in given.kinds:
            options = KINDS[name] | {"panoramas": given.panoramas}
            print(f"{name}: {survey(options, seeds, Path(folder, 'view.exr'))}", file=sys.stderr)


if __name__ == "__main__":
    main()
