"""One entry to both solvers."""

from collections.abc import Iterable

from limo.fuse import fast, paper, temporal
from limo.fuse.temporal import Frames
from limo.options import MapOptions, Solver, Time
from limo.progress import SILENT, Progress
from limo.spheres import Spheres
from limo.threads import mapped


def solve_frames(
    batches: Iterable[Spheres], options: MapOptions, flicker: float, progress: Progress = SILENT
) -> Frames:
    """`flicker` is as in `SphereSource`. With 0, or unless time is animated, frames stand alone."""
    steady = flicker > 0 and options.time == Time.ANIMATED
    if options.solver == Solver.PAPER:
        return paper.solve(batches, options.width, steady, progress=progress)

    def solve(spheres: Spheres) -> Frames:
        return list(zip(spheres.numbers, fast.solve(spheres, options.width), strict=True))

    frames = (frame for solved in mapped(solve, batches, workers=1, lead=1) for frame in solved)
    return temporal.steady(frames, flicker) if steady else frames
