"""`limo evaluate` on a whole data set."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from limo.dataset.reading import View, open_dataset
from limo.devices import choose_device
from limo.errors import InputError
from limo.evaluate.compare import compare, score
from limo.evaluate.rendered import Filmed
from limo.evaluate.tables import means
from limo.options import Device, PredictorName
from limo.predict.model import Model
from limo.progress import Progress

Report = dict[str, Any]


def compare_dataset(guess: Path, folder: Path, progress: Progress) -> Report:
    """Means over the probes. `guess` is `builtin`, its weights, or a tree of results."""
    views = open_dataset(folder).views
    if not views:
        raise InputError(folder, "the data set holds no scenes yet")
    model = None
    if not guess.is_dir():
        weights = None if str(guess) == PredictorName.BUILTIN else guess
        model = Model(choose_device(Device.AUTO), weights)
    reports = [
        report
        for view in progress.track(views, "Comparing", len(views))
        for report in (_estimated(model, view) if model else _stored(guess, view))
    ]
    wholes = [{name: r[name] for name in ("irradiance_error", "key_light_error")} for r in reports]
    longest = max(reports, key=lambda report: report["frames"])
    return longest | {
        "frames": sum(report["frames"] for report in reports),
        "balls": means({ball: [r["balls"][ball] for r in reports] for ball in longest["balls"]}),
        **means({"": wholes})[""],
    }


def _estimated(model: Model, view: View) -> Iterator[Report]:
    filmed = Filmed(view)
    with filmed.grounded(model, depth=filmed.depth) as grounding:
        for probe in view.probes:
            yield score(filmed.pairs(grounding, probe))


def _stored(tree: Path, view: View) -> Iterator[Report]:
    """As `limo estimate VIEW --shot VIEW/shot.json -o TREE/SCENE/VIEW` writes them."""
    result = tree / view.folder.parent.name / view.folder.name
    for probe in view.probes:
        yield compare(result / "probes" / probe, view.probe_folder(probe), view.shot_file)
