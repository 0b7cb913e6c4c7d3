"""Tiny FLUX and Wan models in the real files' layouts, and a made-up data set to train them on."""

import re

import numpy as np
import torch
import transformers
from backend_support import lamp
from diffusers import AutoencoderKL, AutoencoderKLWan, FluxTransformer2DModel, WanTransformer3DModel
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from limo.dataset import records
from limo.dataset.layers import write_channels
from limo.diffusion.base import FAMILIES, Base
from limo.files import write_document
from limo.geometry.equirect import blur
from limo.geometry.rotation import ALONG_X
from limo.media.stills import write_image
from limo.options import PredictorName
from limo.schemas import ShotFile, ShotFrame

IMAGE, VIDEO = PredictorName.LIMO_IMAGE, PredictorName.LIMO_VIDEO
FOV, WALL = 60, 4.0
_WORDS = ["<pad>", "</s>", "Metallic", "Diffuse", "sphere", *(f"[EV{e}]" for e in range(-12, 1))]
_TEXT = {"vocab_size": len(_WORDS), "d_model": 16, "d_kv": 8, "d_ff": 16, "num_heads": 2}
_LARGE = 1000.0
# From diffusers' names to those of the released video file.
_WAN_NAMES = [
    (r"condition_embedder\.(time|text)_embedder\.linear_1", r"\1_embedding.0"),
    (r"condition_embedder\.(time|text)_embedder\.linear_2", r"\1_embedding.2"),
    (r"condition_embedder\.time_proj", "time_projection.1"),
    (r"^scale_shift_table", "head.modulation"),
    ("scale_shift_table", "modulation"),
    ("proj_out", "head.head"),
    ("attn1", "self_attn"),
    ("attn2", "cross_attn"),
    (r"to_out\.0", "o"),
    ("to_([qkv])", r"\1"),
    (r"ffn\.net\.(\d)(\.proj)?", r"ffn.\1"),
    ("norm2", "norm3"),
]


def tiny_base(name, folder):
    """A folder like the model's on the hub, with an untrained transformer."""
    torch.manual_seed(0)
    parts = _flux_parts() if name == IMAGE else _wan_parts()
    for part, model in parts.items():
        model.save_pretrained(folder / part)
    (folder / "model_index.json").write_text("{}")
    return Base(FAMILIES[name], str(folder))


def release(name, weights, folder):
    """Saves weights as the authors did: by DeepSpeed, or under Wan's own names."""
    folder.mkdir(exist_ok=True)
    if name == VIDEO:
        save_file(wan_names(weights), path := folder / "step-250000.safetensors")
        return path
    content = {
        "module": weights,
        "optimizer": None,
        "param_shapes": [{key: value.shape for key, value in weights.items()}],
        "sparse_tensor_module_names": set(),
        "ds_config": {"bf16": {"enabled": True}},
    }
    torch.save(content, path := folder / "mp_rank_00_model_states.pt")
    return path


def wan_names(weights):
    for pattern, replacement in _WAN_NAMES:
        weights = {re.sub(pattern, replacement, key): value for key, value in weights.items()}
    return weights


def room(side, tint, shape=(32, 32)):
    """The plate and the true map of a wall that a lamp lights from the left (1) or right (-1)."""
    tint = torch.tensor(tint).float().view(3, 1, 1)
    plate = tint * (0.5 - 0.35 * side * torch.linspace(-1, 1, shape[1])).expand(*shape)
    hdri = 0.15 + blur(lamp((-0.8, side, 0.2), (2.0, 2.0, 2.0), 50, 64), 8).clamp_min(0)
    return plate, tint * hdri


def write_rooms(folder, count, frames=1):
    """A data set of such rooms, in many colours."""
    random, matrix, numbers = np.random.default_rng(0), np.eye(4), list(range(1, frames + 1))
    matrix[:3, :3] = ALONG_X
    write_document(folder / records.INDEX, records.Index())
    for seed in range(count):
        plate, hdri = room((-1) ** seed, np.exp(random.uniform(-1, 0, 3)))
        view = folder / records.SCENES / f"room-{seed}" / "view"
        for n in numbers:
            write_image(records.plate_file(view, n), plate.numpy())
            write_image(records.map_file(view, "p", n), hdri.numpy())
            write_wall(records.pass_file(view, "depth", n))
        place = {"camera_to_world": matrix.tolist(), "fov": FOV, "probes": {"p": (WALL / 2, 0, 0)}}
        shot = ShotFile(version=1, frames=[ShotFrame(frame=n, **place) for n in numbers])
        write_document(view / records.SHOT, shot)
        screen = [(0.5, 0.5, WALL / 2)] * frames
        probes = {"p": records.ProbeRecord(placement="depth", screen=screen, radius=0.1)}
        views = [
            records.ViewRecord(
                name="view", motion="still", frames=numbers, exposure=1, probes=probes
            )
        ]
        scene = records.SceneRecord(kind="indoor", seed=seed, blender="", lights=[], views=views)
        write_document(view.parent / records.SCENE, scene)
    return folder


def write_wall(path, shape=(32, 32)):
    write_channels(path, np.full(shape, WALL, np.float32), ["Z"], half=False)
    return path


def _tokenizer(length):
    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(_WORDS)}, "<pad>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    words.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", eos_token="</s>", model_max_length=length
    )


def _flux_parts():
    clip = transformers.CLIPTextConfig(
        vocab_size=len(_WORDS),
        hidden_size=32,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        pad_token_id=0,
        bos_token_id=0,
        eos_token_id=1,
        initializer_factor=3.0,
    )
    vae = AutoencoderKL(
        block_out_channels=[8],
        latent_channels=3,
        norm_num_groups=1,
        mid_block_add_attention=False,
        scaling_factor=3.0,
        shift_factor=-0.1,
    )
    return {
        "tokenizer": _tokenizer(16),
        "tokenizer_2": _tokenizer(16),
        "text_encoder": transformers.CLIPTextModel(clip),
        "text_encoder_2": transformers.T5EncoderModel(transformers.T5Config(num_layers=1, **_TEXT)),
        "vae": _transparent(vae, _LARGE / 2),
        "transformer": FluxTransformer2DModel(
            in_channels=12,
            num_layers=1,
            num_single_layers=1,
            attention_head_dim=16,
            num_attention_heads=3,
            joint_attention_dim=16,
            pooled_projection_dim=32,
            axes_dims_rope=(4, 6, 6),
        ),
    }


def _wan_parts():
    vae = AutoencoderKLWan(
        base_dim=8,
        decoder_base_dim=16,
        z_dim=3,
        dim_mult=[1, 1, 1],
        num_res_blocks=0,
        temperal_downsample=[True, True],
        latents_mean=[-0.1, 0.0, 0.1],
        latents_std=[0.3, 0.4, 0.5],
        scale_factor_spatial=4,
    )
    text = transformers.UMT5Config(num_layers=1, **_TEXT)
    return {
        "tokenizer": _tokenizer(6),
        "text_encoder": transformers.UMT5EncoderModel(text),
        "vae": vae,
        "transformer": WanTransformer3DModel(
            num_attention_heads=2,
            attention_head_dim=12,
            in_channels=3,
            out_channels=3,
            text_dim=16,
            freq_dim=16,
            ffn_dim=32,
            num_layers=1,
        ),
    }


@torch.no_grad()
def _transparent(vae, spread):
    """Sets a VAE's weights so that pixels pass through it, which spares training one.

    Two large constant channels hold the norms still, and silu(x) - silu(-x) is x.
    """
    for parameter in vae.parameters():
        parameter.zero_()
    eye = torch.eye(3)
    for half in (vae.encoder, vae.decoder):
        half.conv_in.weight[:6, :, 1, 1] = torch.cat([eye, -eye])
        half.conv_in.bias[6:] = torch.tensor([_LARGE, -_LARGE])
        half.conv_norm_out.weight[:6] = spread
        half.conv_out.weight[:3, :6, 1, 1] = torch.cat([eye, -eye], 1)
    for conv in (vae.quant_conv, vae.post_quant_conv):
        conv.weight[:3, :3, 0, 0] = eye
    return vae
