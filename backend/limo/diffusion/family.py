"""What differs between the image model and the video model. The figures are the authors'."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from torch import Tensor

from limo.options import PredictorName
from limo.predict.conditions import Conditions
from limo.spheres import EXPOSURES, MATERIALS

MAPS = 5
SUBJECTS = {"mirror": "Metallic sphere", "diffuse": "Diffuse sphere"}

Weights = dict[str, Tensor]
Text = dict[str, Tensor]  # A transformer's arguments, with a row for each query.


class Query(NamedTuple):
    material: str
    ev: int


QUERIES = [Query(material, int(ev)) for ev in EXPOSURES for material in MATERIALS]


class Family(ABC):
    """Clips are [B, 3, T, H, W] in -1..1, and latents [B, C, T, h, w]. A still has T = 1."""

    name: PredictorName
    base: str  # On the Hugging Face hub, in diffusers' layout.
    transformer: Any  # Classes.
    vae: Any
    encoders: ClassVar[dict[str, Any]]  # By the suffix of their folder's name.
    input_layer: str
    adapted: str  # A pattern for the layers that LoRA changes.
    frames: int
    steps: int
    shift: float  # Of the noise levels toward 1, when sampling,
    training_shift: float  # and when training.
    copy_gain: float  # A map's input weights start as this times the noise's.
    decoding_bytes: int  # The VAE's working memory, roughly, for each pixel of a frame.

    @abstractmethod
    def prompt(self, query: Query) -> str: ...

    @abstractmethod
    def read(self, prompts: list[str], tokenizers: list[Any], encoders: list[Any]) -> Text: ...

    @abstractmethod
    def vectors(self, maps: Conditions) -> tuple[Tensor, Tensor]:
        """The normals and the directions, as this model was trained on them."""

    @abstractmethod
    def cell(self, vae: Any) -> int:
        """Pixels across one token."""

    @abstractmethod
    def encode(self, vae: Any, clips: Tensor) -> Tensor: ...

    @abstractmethod
    def decode(self, vae: Any, latents: Tensor) -> Tensor: ...

    @abstractmethod
    def velocity(self, transformer: Any, joined: Tensor, levels: Tensor, text: Text) -> Tensor:
        """Noise less picture, from the maps' latents and then the noisy one, at [B] levels."""

    def renamed(self, weights: Weights) -> Weights:
        """From the released file's names to diffusers'."""
        return weights


def away_from_camera(vectors: Tensor) -> Tensor:
    """The authors turn Blender's Z round, so that depth is positive."""
    return vectors * vectors.new_tensor([1, 1, -1]).view(3, 1, 1)


def shifted(levels: Tensor, shift: float) -> Tensor:
    return shift * levels / (1 + (shift - 1) * levels)


def tokenize(tokenizer: Any, prompts: list[str], length: int, encoder: Any) -> Any:
    length = min(length, tokenizer.model_max_length)
    return tokenizer(
        prompts, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
    ).to(encoder.device)
