"""One entry to both solvers."""

from collections.abc import Iterable

from limo.fuse import fast, paper, temporal
from limo.fuse.temporal import Frames
from limo.options import MapOptions, Solver
from limo.progress import SILENT, Progress
from limo.spheres import Spheres
from limo.threads import mapped


def solve_frames(
    batches: Iterable[Spheres], options: MapOptions, steady: bool, progress: Progress = SILENT
) -> Frames:
    """With `steady`, neighbouring frames are used to remove flicker."""
    if options.solver == Solver.PAPER:
        return paper.solve(batches, options.width, steady, progress=progress)

    def solve(spheres: Spheres) -> Frames:
        return list(zip(spheres.numbers, fast.solve(spheres, options.width), strict=True))

    frames = (frame for solved in mapped(solve, batches, workers=1, lead=1) for frame in solved)
    return temporal.steady(frames) if steady else frames
