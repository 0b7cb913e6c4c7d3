"""The models against what is known of the authors', and their files."""

import hashlib
import json
import os
import sys
import types
import zipfile
from dataclasses import replace

import diffusers
import numpy as np
import pytest
import torch
import transformers
from backend_support import limo, plate, scenery, write_frames
from diffusion_support import IMAGE, VIDEO, release, tiny_base, wan_names
from safetensors.torch import save_file

from limo import cli
from limo.diffusion import canvas, memory
from limo.diffusion.base import FAMILIES, Base, open_model
from limo.diffusion.family import QUERIES, Query
from limo.diffusion.painter import load_painter
from limo.errors import InputError
from limo.geometry.camera import Camera, Lens
from limo.options import EstimateOptions, Precision
from limo.predict.viewpoint import Viewpoint
from limo.progress import SILENT

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
FULL_SIZE = {
    IMAGE: {"in_channels": 64, "num_layers": 19, "num_single_layers": 38},
    VIDEO: {"in_channels": 48, "num_layers": 30, "num_attention_heads": 24, "ffn_dim": 14336},
}


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    return {name: tiny_base(name, tmp_path_factory.mktemp(name)) for name in (IMAGE, VIDEO)}


def full_size(name, folder):
    (folder / "transformer").mkdir()
    config = {"_class_name": FAMILIES[name].transformer.__name__, **FULL_SIZE[name]}
    (folder / "transformer" / "config.json").write_text(json.dumps(config))
    weights = Base(FAMILIES[name], str(folder)).empty_transformer().state_dict()
    assert all(value.is_meta for value in weights.values())
    return weights


def test_the_full_size_image_model_is_flux_with_a_wider_input(tmp_path):
    weights = full_size(IMAGE, tmp_path)
    assert weights["x_embedder.weight"].shape == (3072, 6 * 64)
    assert weights["proj_out.weight"].shape == (64, 3072)
    published = 11_891_178_560  # FLUX.1-schnell's count of parameters.
    assert sum(value.numel() for value in weights.values()) == published + 3072 * 5 * 64


def test_the_full_size_video_model_has_the_released_names_and_shapes(tmp_path):
    """DiffSynth, which the authors build on, knows Wan2.2 5B by a digest of them."""
    weights = full_size(VIDEO, tmp_path)
    released = wan_names(weights)
    shapes = {name: value.shape for name, value in released.items()}
    assert shapes["patch_embedding.weight"] == (3072, 6 * 48, 1, 2, 2)
    shapes["patch_embedding.weight"] = (3072, 48, 1, 2, 2)
    entries = [*shapes, *(f"{name}:{'_'.join(map(str, shape))}" for name, shape in shapes.items())]
    digest = hashlib.md5(",".join(sorted(entries)).encode()).hexdigest()
    assert digest == "1f5ab7703c6fc803fdded85ff040c316"
    loaded = FAMILIES[VIDEO].renamed(released)
    assert loaded.keys() == weights.keys() and all(loaded[name] is weights[name] for name in loaded)


def test_the_prompts_are_the_authors():
    assert FAMILIES[VIDEO].prompt(Query("diffuse", -3)) == "Diffuse sphere [EV-3]"
    image = FAMILIES[IMAGE].prompt
    assert image(Query("mirror", -9)) == "Metallic sphere [EV-12] [EV-11] [EV-10] [EV-9]"
    assert image(Query("diffuse", 0)).endswith("[EV-2] [EV-1] [EV0]")


@pytest.mark.parametrize("name", [IMAGE, VIDEO])
def test_the_maps_are_scaled_as_the_checkpoints_expect(name):
    """Worked out afresh, in the authors' axes: X right, Y up, Z ahead."""
    centre, angle = np.array([0.5, 0.2, 3.0]), 24
    nearness = torch.linspace(1 / 4, 1 / 900, 48)[:, None].expand(48, 64).contiguous()
    viewpoint = Viewpoint(Camera(Lens(90, 4 / 3), np.eye(3)), centre * [1, 1, -1])
    grey = torch.full((3, 48, 64), 0.214)
    maps = canvas.scaled_maps(FAMILIES[name], grey, nearness, viewpoint, angle)

    x, y = np.meshgrid((np.arange(64) - 31.5) / 32, (23.5 - np.arange(48)) / 32)
    rays = np.dstack([x, y, np.ones_like(x)])
    sight = rays / np.linalg.norm(rays, axis=2, keepdims=True)
    radius = np.linalg.norm(centre) * np.sin(np.radians(angle / 2))
    gap = radius**2 - np.square(np.cross(sight, centre)).sum(2, keepdims=True)
    ball = gap > 0
    hits = sight * ((sight @ centre)[..., None] - np.sqrt(gap.clip(0)))
    points = np.where(ball, hits, rays / nearness.numpy()[..., None])
    normals = ball * (points - centre) / radius
    distance = np.linalg.norm(centre - points, axis=2, keepdims=True)
    toward = (centre - points) / distance
    if name == VIDEO:
        toward = np.where(
            ball, 2 * (sight * normals).sum(2, keepdims=True) * normals - sight, toward
        )
    else:
        normals[..., 2] *= -1

    def logged(lengths):
        tens = np.log10(10 * lengths / np.exp(np.log(lengths).mean()))
        return (tens.clip(-1, 3) + 1) / 4 * 2 - 1

    image = np.where(ball, 2 * 12.92e-4 - 1, 0)
    expected = (image, logged(points[..., 2:]), normals, logged(distance), toward)
    assert ball.sum() > 100
    for found, wanted in zip(maps.permute(0, 2, 3, 1).numpy(), expected, strict=True):
        assert np.abs(found - wanted).max() < 1e-3


def test_the_sky_is_farthest_and_leaves_the_scale_alone():
    nearness = torch.full((32, 32), 0.5)
    nearness[:8] = 0
    viewpoint = Viewpoint(Camera(Lens(60, 1), np.eye(3)), np.array([0, 0, -2.0]))
    depth = canvas.scaled_maps(FAMILIES[IMAGE], torch.ones(3, 32, 32), nearness, viewpoint, 10)[1]
    assert depth[:, :8].min() == 1 and depth[:, 8:].abs().max() < 0.03


def painter_for(base, folder, weights=None, **options):
    name = base.family.name
    path = release(name, weights or base.widened_weights(torch.float32), folder)
    options = {"precision": Precision.FP32, "base": base.source, "size": 32, **options}
    return load_painter(EstimateOptions(predictor=name, checkpoint=path, **options), CPU, SILENT)


@pytest.mark.parametrize("name", [IMAGE, VIDEO])
def test_with_blank_maps_it_paints_what_the_stock_pipeline_does(bases, tmp_path, name):
    """So the prompts, the packing, the schedule and the VAE's scaling are diffusers' own."""
    base, query = bases[name], Query("diffuse", -3)
    family, shape = base.family, (1, 16, 32) if name == IMAGE else (6, 4, 8)
    painter = painter_for(base, tmp_path, steps=3)
    ours = painter.paint(torch.zeros(15, *shape), [QUERIES[0], query])[1]

    class Scheduler(diffusers.FlowMatchEulerDiscreteScheduler):
        def set_timesteps(self, steps=None, device=None, sigmas=None, mu=None):
            super().set_timesteps(sigmas=[1, 2 / 3, 1 / 3])

    def part(kind, folder):
        return kind.from_pretrained(base.source, subfolder=folder)

    parts = {name: part(getattr(family, name), name) for name in ("vae", "transformer")}
    for suffix, kind in family.encoders.items():
        parts[f"text_encoder{suffix}"] = part(kind, f"text_encoder{suffix}")
        parts[f"tokenizer{suffix}"] = part(transformers.AutoTokenizer, f"tokenizer{suffix}")
    noise = torch.randn(3, *shape, generator=torch.Generator().manual_seed(0))[None]
    if name == IMAGE:
        pipeline = diffusers.FluxPipeline(scheduler=Scheduler(shift=1), **parts)
        packed = pipeline._pack_latents(noise[:, :, 0], 1, 3, 16, 32)
        own = {"latents": packed, "max_sequence_length": 16}
    else:
        pipeline = diffusers.WanPipeline(scheduler=Scheduler(shift=5), **parts)
        own = {"latents": noise, "max_sequence_length": 6, "num_frames": 21}
    pipeline.set_progress_bar_config(disable=True)
    common = {"height": 16, "width": 32, "num_inference_steps": 3, "guidance_scale": 1}
    theirs = pipeline(family.prompt(query), output_type="pt", **common, **own)[0]
    assert ours.std() > 0.01
    assert torch.allclose(ours, canvas.to_linear(2 * theirs - 1).view(ours.shape), atol=1e-3)


@pytest.mark.parametrize("name", [IMAGE, VIDEO])
def test_offloading_changes_nothing_and_bf16_little(bases, tmp_path, name):
    conditions = torch.randn(15, 1, 4, 6)
    plain, offloaded, halved = (
        painter_for(bases[name], tmp_path / str(index), steps=2, **options)
        for index, options in enumerate([{}, {"offload": True}, {"precision": Precision.BF16}])
    )
    assert hasattr(offloaded.transformer, "_diffusers_hook")
    assert halved.transformer.proj_out.weight.dtype == torch.bfloat16
    expected = plain.paint(conditions, QUERIES[:1])[0]
    assert torch.equal(offloaded.paint(conditions, QUERIES[:1])[0], expected)
    assert 0 < (halved.paint(conditions, QUERIES[:1])[0] - expected).abs().mean() < 0.02


def test_memory_decides_the_batch_and_the_offloading(monkeypatch):
    needs = memory.Needs(12e9, 57, 24e9, 10e9, 0.3e9, 3e9, 1e9)

    def plan(gpu, host=64, batch=None, offload=None):
        monkeypatch.setattr(memory, "free_bytes", {CUDA: gpu * 1e9, CPU: host * 1e9}.get)
        return memory.plan("limo-image", needs, CUDA, batch, offload)

    assert plan(80) == (4, False) and plan(80, batch=10) == (10, False)
    assert plan(30, batch=10) == (5, False) and plan(16) == (10, True)
    with pytest.raises(InputError, match=r"about 27\.3 GB of GPU memory, and 16\.0 GB is free"):
        plan(16, offload=False)
    with pytest.raises(InputError, match=r"about 24\.0 GB of memory, and 12\.0 GB is free"):
        plan(16, host=12)


def test_too_little_memory_is_found_before_any_weights_load(bases, tmp_path, monkeypatch):
    weights = bases[IMAGE].widened_weights(torch.float32)
    monkeypatch.setattr(memory, "free_bytes", lambda device: 10**6)
    monkeypatch.setattr(Base, "text", None)
    with pytest.raises(InputError, match="limo-image: will not fit"):
        painter_for(bases[IMAGE], tmp_path, weights)


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def cut(path):
    path.write_bytes(path.read_bytes()[:-200])
    return path


BAD_FILES = {
    "would run": lambda w, p: torch.save({"module": w, "extra": MakesFolder(p.parent / "ran")}, p),
    "not a checkpoint": lambda w, p: torch.save(
        MakesFolder(p.parent / "ran"), p, _use_new_zipfile_serialization=False
    ),
    "cut off; download": lambda w, p: (torch.save({"module": w}, p), cut(p)),
    "or cut off": lambda w, p: (save_file(w, p), cut(p)),
    "not a checkpoint,": lambda w, p: p.write_text("<!DOCTYPE html><title>Too large to scan"),
    "archive to unpack": lambda w, p: zipfile.ZipFile(p, "w").writestr("Flux/weights.pt", "x"),
    "damaged": lambda w, p: (
        torch.save({"module": w}, p),
        p.write_bytes(p.read_bytes().replace(b"_rebuild_tensor_v2", b"_rebuild_parameter")),
    ),
    "holds no model": lambda w, p: torch.save([1, 2], p),
    "is empty": lambda w, p: p.touch(),
    "try --predictor limo-video": lambda w, p: save_file(
        {"patch_embedding.weight": torch.ones(1)}, p
    ),
    "x_embedder.weight is [48, 12], not [48, 72]": lambda w, p: save_file(
        w | {"x_embedder.weight": torch.ones(48, 12)}, p
    ),
    "proj_out.bias is missing": lambda w, p: save_file(
        {name: value for name, value in w.items() if name != "proj_out.bias"}, p
    ),
    "extra has no place": lambda w, p: save_file(w | {"extra": torch.ones(1)}, p),
    "another version": lambda w, p: save_file(w, p, {"limo-diffusion": '{"version": 2}'}),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_checkpoint_is_named_and_runs_nothing(bases, tmp_path, capsys, cause):
    footage, path = write_frames(tmp_path / "in", [plate(scenery(width=64))]), tmp_path / "bad.pt"
    BAD_FILES[cause](bases[IMAGE].widened_weights(torch.float32), path)
    capsys.readouterr()
    model = ["--predictor=limo-image", f"--checkpoint={path}", f"--base={bases[IMAGE].source}"]
    assert cli.run(["estimate", str(footage), "-o", str(tmp_path / "out"), *model]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"limo: {path}: ") and cause in line
    assert not (tmp_path / "ran").exists() and not (tmp_path / "out").exists()


def test_deepspeeds_own_objects_are_passed_over(bases, tmp_path, monkeypatch):
    weights = bases[IMAGE].widened_weights(torch.float32)
    with monkeypatch.context() as patch:
        for name in ("deepspeed", "deepspeed.scaling"):
            patch.setitem(sys.modules, name, types.ModuleType(name))
        kind = type("LossScaler", (), {"__module__": "deepspeed.scaling"})
        sys.modules["deepspeed.scaling"].LossScaler, scaler = kind, kind()
        scaler.scale = 2.0
        torch.save({"module": weights, "optimizer": {"scaler": scaler}}, tmp_path / "states.pt")
    _, checkpoint = open_model(IMAGE, tmp_path / "states.pt", bases[IMAGE].source)
    assert all(torch.equal(checkpoint.weights[name], value) for name, value in weights.items())


def test_weights_that_hold_nan_are_named(bases, tmp_path):
    weights = bases[IMAGE].widened_weights(torch.float32)
    weights["proj_out.bias"] = weights["proj_out.bias"] * torch.nan
    with pytest.raises(InputError, match=r"states\.pt: .*NaN"):
        painter_for(bases[IMAGE], tmp_path, weights, steps=1).paint(
            torch.ones(15, 1, 4, 4), QUERIES
        )


def test_a_wrong_or_pickled_base_is_refused(bases, tmp_path):
    with pytest.raises(InputError, match="is not black-forest-labs"):
        replace(bases[IMAGE], source=bases[VIDEO].source).empty_transformer()
    bases[IMAGE].vae(CPU).save_pretrained(tmp_path / "vae", safe_serialization=False)
    with pytest.raises(InputError, match="its vae is missing, cut off, or not in safetensors"):
        replace(bases[IMAGE], source=str(tmp_path)).vae(CPU)


def test_the_default_install_needs_no_diffusers(tmp_path):
    blocking = "import sys; sys.modules.update(diffusers=None, peft=None, transformers=None)"
    (tmp_path / "sitecustomize.py").write_text(blocking)
    paths = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    footage = write_frames(tmp_path / "in", [plate(scenery(width=64))])
    command = ["estimate", footage, "-o", tmp_path / "out", "--width=64"]
    bare = {**os.environ, "PYTHONPATH": paths}
    assert limo(*command, env=bare).returncode == 0
    refused = limo(*command, "--predictor=limo-video", "--checkpoint", __file__, env=bare)
    assert refused.returncode == 2 and "install LiMo's diffusion extra" in refused.stderr
