"""Planning a view: a still, or one of the paper's four kinds of clip."""

import math
from dataclasses import dataclass, replace

from mathutils import Matrix, Vector

from .placing import Placer, Pose, is_clear

_TRIES = 20


@dataclass(frozen=True)
class Plan:
    """Each list has an entry for every frame."""

    motion: str
    poses: list[Pose]
    probes: dict[str, list[Vector]]
    placements: dict[str, str]
    turns: list[float]  # Of the daylight about the vertical, in radians.


def plan_view(
    placer: Placer, motion: str, frames: int, probes: int, targeted: float, turning: bool
) -> Plan | None:
    """None if there is no room for a probe. With `turning`, changing light turns the daylight."""
    times = [0.0] if motion == "still" else [frame / (frames - 1) for frame in range(frames)]
    poses = (
        _camera_move(placer, times) if motion in ("camera", "all") else [placer.pose] * len(times)
    )
    if poses is None:
        return None
    paths: dict[str, list[Vector]] = {}
    placements = {}
    for placement, start in placer.place(probes, targeted):
        for _ in range(_TRIES):
            path = _probe_move(placer, poses[-1], start, times, motion in ("probe", "all"))
            if path and all(
                pose.sees(p, placer.sight) for pose, p in zip(poses, path, strict=True)
            ):
                name = f"p{len(paths):02d}"
                paths[name], placements[name] = path, placement
                break
            placement, start = "depth", placer.by_depth() or start
    if not paths:
        return None
    if motion == "still":
        paths["camera"], placements["camera"] = [placer.pose.matrix.translation], "camera"
    turn = math.radians(placer.rng.uniform(20, 90)) * placer.rng.choice((-1, 1))
    turn *= turning and motion in ("light", "all")
    return Plan(motion, poses, paths, placements, [turn * time for time in times])


def _probe_move(
    placer: Placer, last: Pose, start: Vector, times: list[float], moving: bool
) -> list[Vector] | None:
    if not moving:
        return [start] * len(times)
    end = replace(placer, pose=last).by_depth()
    if end is None or not is_clear(start, end, placer.sight):
        return None
    return [start.lerp(end, time) for time in times]


def _camera_move(placer: Placer, times: list[float]) -> list[Pose] | None:
    """A dolly with a pan, which keeps clear of walls and keeps its subject in view."""
    pose, rng = placer.pose, placer.rng
    start = pose.matrix.translation
    for _ in range(_TRIES):
        if (subject := placer.by_depth()) is None:
            return None
        heading = Vector((rng.gauss(0, 1), rng.gauss(0, 1), rng.gauss(0, 0.2))).normalized()
        step = heading * (subject - start).length * rng.uniform(0.15, 0.4)
        if is_clear(start, start + 1.5 * step, placer.sight):
            pan = (subject - start).xy.angle_signed((subject - start - step).xy, 0)
            pan = math.radians(rng.uniform(-8, 8)) - pan
            rotation = pose.matrix.to_3x3().to_4x4()
            moves = [
                Matrix.Translation(start + step * time) @ Matrix.Rotation(pan * time, 4, "Z")
                for time in times
            ]
            return [replace(pose, matrix=move @ rotation) for move in moves]
    return None
