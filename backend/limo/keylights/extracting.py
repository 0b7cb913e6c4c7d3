"""`limo keylights`: two streaming passes, which find the lights and then take them out."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from limo.delivery.options import KeyLightOptions
from limo.files import write_document
from limo.keylights.document import KEYLIGHTS, KeyLight, KeyLightsFile, LitFrame
from limo.keylights.finding import find_spots, take_light
from limo.keylights.tracks import Course, follow_lights
from limo.media.maps import find_maps, read_map
from limo.media.stills import write_image
from limo.progress import SILENT, Progress
from limo.results import map_name, refuse_own_input, staged
from limo.threads import mapped
from limo.writing import describe


def extract_key_lights(
    maps: Path, folder: Path, options: KeyLightOptions, progress: Progress = SILENT
) -> list[int]:
    """Write the maps less their key lights, and keylights.json. Returns the frame numbers."""
    files = find_maps(maps)
    refuse_own_input(folder, files.values())
    numbers = list(files)
    sidecar = describe("keylights", maps, files.values(), options, numbers)
    with staged(folder, sidecar, progress) as staging:
        read = progress.track(mapped(read_map, files.values()), "Finding lights", len(files))
        courses = follow_lights(map(find_spots, read), options.count)

        def split(index: int) -> LitFrame:
            pixels = read_map(files[numbers[index]])
            lights = take_lights(pixels, courses, index)
            write_image(staging.output / map_name(numbers[index]), pixels)
            return LitFrame(frame=numbers[index], lights=lights)

        frames = progress.track(mapped(split, range(len(files))), "Taking lights out", len(files))
        write_document(staging.output / KEYLIGHTS, KeyLightsFile(version=1, frames=list(frames)))
    if not courses:
        progress.warn("The light is soft: nothing in it stands out as a key light")
    return numbers


def take_lights(pixels: NDArray[np.float32], courses: list[Course], index: int) -> list[KeyLight]:
    """Out of one frame's [3, H, W] map, in place. A light that is off has no irradiance."""
    lights = {}
    # Sighted lights go first, lest one that is off take a neighbour's energy.
    for k in sorted(range(len(courses)), key=lambda k: index not in courses[k].sighted):
        spot = courses[k].spots[index]
        light = take_light(pixels, spot)
        lights[k] = KeyLight(
            direction=tuple((light or spot).direction),
            irradiance=tuple(light.irradiance) if light else (0, 0, 0),
            angle=math.degrees(2 * light.half_angle if light else spot.radius),
        )
    return [lights[k] for k in sorted(lights)]
