"""The pretrained model that a checkpoint was tuned from: its text encoders, VAE and shapes."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from accelerate import init_empty_weights
from safetensors import SafetensorError

from limo.diffusion.checkpoint import Checkpoint, check_fit, read_checkpoint
from limo.diffusion.family import MAPS, QUERIES, Family, Text, Weights
from limo.diffusion.flux import Flux
from limo.diffusion.wan import Wan
from limo.errors import InputError
from limo.options import Precision, PredictorName

FAMILIES: dict[PredictorName, Family] = {family.name: family for family in (Flux(), Wan())}
DTYPES = {Precision.BF16: torch.bfloat16, Precision.FP32: torch.float32}


@dataclass(frozen=True)
class Base:
    family: Family
    source: str  # A folder, or a name on the hub. Only the parts that are used are fetched.

    def empty_transformer(self) -> Any:
        """Widened for the maps, with its parameters on the meta device."""
        config = self._config(self.family.transformer, "transformer")
        channels = config["in_channels"]
        with init_empty_weights():
            return self.family.transformer.from_config(
                {**config, "in_channels": (MAPS + 1) * channels, "out_channels": channels}
            )

    def empty_vae(self) -> Any:
        with init_empty_weights():
            return self.family.vae.from_config(self._config(self.family.vae, "vae"))

    def empty_encoders(self) -> list[Any]:
        with init_empty_weights():
            return [
                kind(self._load(kind.config_class.from_pretrained, f"text_encoder{suffix}"))
                for suffix, kind in self.family.encoders.items()
            ]

    def vae(self, device: torch.device) -> Any:
        vae = self._load(self.family.vae.from_pretrained, "vae", use_safetensors=True)
        vae.enable_slicing()
        return vae.requires_grad_(False).to(device)

    @torch.no_grad()
    def text(self, device: torch.device, dtype: torch.dtype) -> Text:
        """Of each of `QUERIES`. The encoders are as large as the model, and are not kept."""
        tokenizers, encoders = [], []
        for suffix, kind in self.family.encoders.items():
            read = transformers.AutoTokenizer.from_pretrained
            tokenizers.append(self._load(read, f"tokenizer{suffix}", trust_remote_code=False))
            encoder = self._load(
                kind.from_pretrained, f"text_encoder{suffix}", use_safetensors=True, dtype=dtype
            )
            encoders.append(encoder.to(device))
        return self.family.read([self.family.prompt(q) for q in QUERIES], tokenizers, encoders)

    def widened_weights(self, dtype: torch.dtype) -> Weights:
        """The pretrained transformer's, with a faint copy of its input weights for each map."""
        read = self.family.transformer.from_pretrained
        model = self._load(read, "transformer", use_safetensors=True, torch_dtype=dtype)
        weights, name = dict(model.state_dict()), f"{self.family.input_layer}.weight"
        faint = self.family.copy_gain * weights[name]
        return weights | {name: torch.cat([*[faint] * MAPS, weights[name]], 1)}

    def _config(self, kind: Any, part: str) -> dict[str, Any]:
        config: dict[str, Any] = self._load(kind.load_config, part)
        if config.get("_class_name") != kind.__name__ or config.get("guidance_embeds"):
            raise InputError(self.source, f"is not {self.family.base}, or a model like it")
        return config

    def _load(self, read: Callable[..., Any], part: str, **options: Any) -> Any:
        try:
            return read(self.source, subfolder=part, **options)
        except (OSError, ValueError, SafetensorError) as error:
            cause = f"its {part} is missing, cut off, or not in safetensors"
            if not Path(self.source).is_dir():
                cause = (
                    f"not a folder, and Hugging Face does not give its {part}. Go online, accept "
                    "the model's terms and run `hf auth login`; or name a copy with --base"
                )
            raise InputError(self.source, cause) from error


def open_model(
    name: PredictorName, path: Path | None, source: str | None
) -> tuple[Base, Checkpoint | None]:
    """Reads only names and shapes, so a wrong file is refused before anything large is fetched."""
    for library in (diffusers, transformers):  # They would print ahead of our one line.
        library.utils.logging.set_verbosity_error()
        library.utils.logging.disable_progress_bar()
    warnings.filterwarnings("ignore", module="huggingface_hub")
    family = FAMILIES[name]
    if path is None:
        return Base(family, source or family.base), None
    checkpoint = read_checkpoint(path, family)
    if not source and path.with_name("model_index.json").is_file():
        source = str(path.parent)
    base = Base(family, source or (checkpoint.record or family).base)
    check_fit(checkpoint, base.empty_transformer(), base.source)
    return base, checkpoint


def filled(model: Any, weights: Weights, dtype: torch.dtype, device: torch.device) -> Any:
    """An empty transformer with these weights. It names those that need full precision."""
    exact = set(model._keep_in_fp32_modules or ())
    cast = {
        name: value.to(device, torch.float32 if exact & set(name.split(".")) else dtype)
        for name, value in weights.items()
    }
    model.load_state_dict(cast, assign=True)
    return model.to(device).eval()
