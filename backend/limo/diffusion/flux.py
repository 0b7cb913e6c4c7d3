"""The image model: FLUX.1-schnell."""

from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from diffusers import AutoencoderKL, FluxTransformer2DModel
from torch import Tensor
from transformers import CLIPTextModel, T5EncoderModel

from limo.diffusion.family import SUBJECTS, Family, Query, Text, away_from_camera, tokenize
from limo.options import PredictorName
from limo.predict.conditions import Conditions


class Flux(Family):
    name, base = PredictorName.LIMO_IMAGE, "black-forest-labs/FLUX.1-schnell"
    transformer, vae = FluxTransformer2DModel, AutoencoderKL
    encoders: ClassVar = {"": CLIPTextModel, "_2": T5EncoderModel}
    input_layer = "x_embedder"
    adapted = r".*blocks\.\d+\.(attn\.to_(q|k|v|out\.0)|ff\.net\.(0\.proj|2)|proj_mlp|proj_out)"
    frames, steps, shift, training_shift = 1, 20, 1.0, 1.0
    copy_gain = 0.02
    decoding_bytes = 6_000

    def prompt(self, query: Query) -> str:
        """The weights learned each exposure's tag after those of every darker stop."""
        tags = (f"[EV{ev}]" for ev in range(-12, query.ev + 1))
        return " ".join([SUBJECTS[query.material], *tags])

    def read(self, prompts: list[str], tokenizers: list[Any], encoders: list[Any]) -> Text:
        clip, t5 = (
            encoder(tokenize(tokenizer, prompts, 77, encoder).input_ids)  # Padding is not masked.
            for tokenizer, encoder in zip(tokenizers, encoders, strict=True)
        )
        return {"pooled_projections": clip.pooler_output, "encoder_hidden_states": t5[0]}

    def vectors(self, maps: Conditions) -> tuple[Tensor, Tensor]:
        """Unlike in the paper, the ball too points toward the probe, and reflects nothing."""
        return maps.normals, away_from_camera(-torch.where(maps.ball, maps.normals, maps.direction))

    def cell(self, vae: Any) -> int:
        return 2 ** len(vae.config.block_out_channels)

    def encode(self, vae: Any, clips: Tensor) -> Tensor:
        mean = vae.encode(clips[:, :, 0]).latent_dist.mode()
        return ((mean - vae.config.shift_factor) * vae.config.scaling_factor)[:, :, None]

    def decode(self, vae: Any, latents: Tensor) -> Tensor:
        mean = latents[:, :, 0] / vae.config.scaling_factor + vae.config.shift_factor
        return vae.decode(mean).sample[:, :, None]

    def velocity(self, transformer: Any, joined: Tensor, levels: Tensor, text: Text) -> Tensor:
        cells = F.pixel_unshuffle(joined[:, :, 0], 2)
        places = torch.cartesian_prod(*map(torch.arange, (1, *cells.shape[2:])))
        words = text["encoder_hidden_states"].shape[1]
        tokens = transformer(
            hidden_states=cells.flatten(2).mT,
            timestep=levels,
            img_ids=places.to(levels),
            txt_ids=levels.new_zeros(words, 3),
            **text,
        ).sample
        return F.pixel_shuffle(tokens.mT.unflatten(2, cells.shape[2:]), 2)[:, :, None]
