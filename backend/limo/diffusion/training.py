"""`limo fine-tune`: from data sets to a checkpoint for `limo-image` or `limo-video`."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import torch
from accelerate import Accelerator, DistributedType

from limo.dataset.reading import open_dataset
from limo.devices import choose_device
from limo.diffusion import memory
from limo.diffusion.base import DTYPES, Base, filled, open_model
from limo.diffusion.canvas import SIZE
from limo.diffusion.checkpoint import Record, write_checkpoint
from limo.diffusion.examples import placements
from limo.diffusion.fitting import add_lora, fit, merged
from limo.diffusion.pool import prepare_pool, sampler
from limo.errors import InputError
from limo.files import read_document, require_folder, tidying, write_document
from limo.media.footage import fingerprint
from limo.options import Device, FineTuneOptions, TrainOptions
from limo.progress import SILENT, Progress
from limo.results import sole_use
from limo.schemas import Schema
from limo.train.sources import gather

PLAN = "fine-tune.json"
_ADVICE = "Try --lora 32, a smaller --size or --batch, or more GPUs under FSDP"


class Plan(Schema):
    version: Literal[1] = 1
    settings: dict[str, Any]  # What a resumed run must share with the first.


def fine_tune(
    datasets: Sequence[Path],
    folder: Path,
    options: FineTuneOptions,
    device_name: Device = Device.AUTO,
    progress: Progress = SILENT,
) -> Path:
    """Writes `<predictor>.safetensors`. `examples/` and `state/` stay, to resume from."""
    accelerator = Accelerator(cpu=choose_device(device_name).type == "cpu")
    device, dtype = accelerator.device, DTYPES[options.precision]
    progress = progress if accelerator.is_main_process else SILENT
    for dataset in datasets:
        open_dataset(dataset)  # A folder of panoramas has no depth, and so is of no use here.
    places = placements(gather(datasets, TrainOptions(validation=0), progress)[0].scenes)
    if not places:
        raise InputError(datasets[0], "has no probe on screen, where a ball could be painted")
    base, start = open_model(options.predictor, options.checkpoint, options.base)
    size = options.size or (start.record.size if start and start.record else SIZE)
    _check_memory(base, size, options, accelerator)
    target = folder / f"{options.predictor}.safetensors"
    with accelerator.main_process_first():
        _claim(folder, target, datasets, options)

    count = min(options.examples, options.steps * options.batch * accelerator.num_processes)
    files = [folder / "examples" / f"{index:06d}.safetensors" for index in range(count)]
    with (
        sole_use(folder, accelerator.is_main_process),
        tidying(folder),
        tidying(folder / "examples"),
        memory.out_of_memory(options.predictor, _ADVICE),
        torch.random.fork_rng([]),
    ):
        prepare_pool(places, files, base, size, options.seed, accelerator, progress)
        text = base.text(device, dtype)
        held = dtype if options.lora else torch.float32  # Small steps would vanish in bfloat16.
        weights = start.weights if start else base.widened_weights(held)
        model = filled(base.empty_transformer(), weights, held, memory.CPU)
        del weights, start
        torch.manual_seed(options.seed)
        if options.lora:
            add_lora(model, base.family, options.lora)
        if options.recompute:
            model.enable_gradient_checkpointing()
        draw, states = sampler(files, options.batch), folder / "state"
        trained = fit(base.family, model, text, draw, options, states, accelerator, progress)
    if accelerator.is_main_process:
        source = str(Path(base.source).resolve()) if Path(base.source).is_dir() else base.source
        record = Record(predictor=options.predictor, base=source, size=size)
        write_checkpoint(target, merged(trained, dtype), record)
        progress.note(f"Wrote {target}")
    accelerator.wait_for_everyone()
    return target


def _check_memory(
    base: Base, size: int, options: FineTuneOptions, accelerator: Accelerator
) -> None:
    needs = memory.Needs.of(base, (size, size), DTYPES[options.precision])
    # In full: the weights, their gradients and Adam's two moments, all in single precision.
    model = needs.weights if options.lora else 16 * needs.parameters
    if accelerator.distributed_type in (DistributedType.FSDP, DistributedType.DEEPSPEED):
        model //= accelerator.num_processes
    working = options.batch * needs.query * (4 if options.recompute else needs.blocks)
    most = max(model + working, needs.encoders, needs.vae + needs.decoding)
    memory.require(options.predictor, most, accelerator.device, _ADVICE)


def _claim(folder: Path, target: Path, datasets: Sequence[Path], options: FineTuneOptions) -> None:
    settings = json.loads(json.dumps(asdict(options), default=lambda path: fingerprint([path])))
    del settings["save_every"], settings["recompute"]
    settings["data sets"] = [dataset.resolve().name for dataset in datasets]
    if (folder / PLAN).exists():
        earlier = read_document(folder / PLAN, Plan).settings
        if changed := [name for name in settings if settings[name] != earlier.get(name)]:
            cause = f"holds a run that differs in {changed[0]}; choose another output folder"
            raise InputError(folder, cause)
        return
    require_folder(folder)
    for path in (target, folder / "examples", folder / "state"):
        if path.exists():
            raise InputError(path, "is not from this run; choose another output folder")
    write_document(folder / PLAN, Plan(settings=settings))
