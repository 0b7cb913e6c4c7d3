"""The video model: Wan2.2 5B."""

from typing import Any, ClassVar

import torch.nn.functional as F
from diffusers import AutoencoderKLWan, WanTransformer3DModel
from diffusers.loaders.single_file_utils import convert_wan_transformer_to_diffusers
from torch import Tensor
from transformers import UMT5EncoderModel

from limo.diffusion.family import SUBJECTS, Family, Query, Text, Weights, away_from_camera, tokenize
from limo.options import PredictorName
from limo.predict.conditions import Conditions


class Wan(Family):
    name, base = PredictorName.LIMO_VIDEO, "Wan-AI/Wan2.2-TI2V-5B-Diffusers"
    transformer, vae = WanTransformer3DModel, AutoencoderKLWan
    encoders: ClassVar = {"": UMT5EncoderModel}
    input_layer = "patch_embedding"
    adapted = r"blocks\.\d+\.(attn\d\.to_(q|k|v|out\.0)|ffn\.net\.(0\.proj|2))"
    frames, steps, shift, training_shift = 21, 50, 5.0, 2.0
    copy_gain = 0.5 / 288
    decoding_bytes = 24_000

    def prompt(self, query: Query) -> str:
        return f"{SUBJECTS[query.material]} [EV{query.ev}]"

    def read(self, prompts: list[str], tokenizers: list[Any], encoders: list[Any]) -> Text:
        tokens = tokenize(tokenizers[0], prompts, 512, encoders[0])
        # The padding is masked and then zeroed, so the encoder need not read it.
        used, length = int(tokens.attention_mask.sum(1).max()), tokens.input_ids.shape[1]
        mask = tokens.attention_mask[:, :used]
        states = encoders[0](tokens.input_ids[:, :used], mask)[0] * mask[..., None]
        return {"encoder_hidden_states": F.pad(states, (0, 0, 0, length - used))}

    def vectors(self, maps: Conditions) -> tuple[Tensor, Tensor]:
        """Directions are the way that light travels to the probe, on the ball too."""
        return away_from_camera(maps.normals), away_from_camera(-maps.direction)

    def cell(self, vae: Any) -> int:
        return 2 * int(vae.config.scale_factor_spatial)

    def encode(self, vae: Any, clips: Tensor) -> Tensor:
        mean, spread = _statistics(vae, clips)
        return (vae.encode(clips).latent_dist.mode() - mean) / spread

    def decode(self, vae: Any, latents: Tensor) -> Tensor:
        mean, spread = _statistics(vae, latents)
        return vae.decode(latents * spread + mean).sample

    def velocity(self, transformer: Any, joined: Tensor, levels: Tensor, text: Text) -> Tensor:
        """One pass. The authors guide by two, but give both the same prompt, which cancels."""
        return transformer(hidden_states=joined, timestep=1000 * levels, **text).sample

    def renamed(self, weights: Weights) -> Weights:
        released = "head.modulation" in weights
        return convert_wan_transformer_to_diffusers(dict(weights)) if released else weights


def _statistics(vae: Any, like: Tensor) -> Tensor:
    return like.new_tensor([vae.config.latents_mean, vae.config.latents_std]).view(2, -1, 1, 1, 1)
