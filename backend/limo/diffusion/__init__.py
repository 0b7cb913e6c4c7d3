"""The paper's own predictors, which paint the balls with FLUX or Wan. An optional extra."""

from importlib.util import find_spec

from limo.errors import InputError


def require_extra(subject: str) -> None:
    if missing := [name for name in ("diffusers", "peft", "transformers") if not find_spec(name)]:
        raise InputError(
            subject,
            f"needs {' and '.join(missing)}; install LiMo's diffusion extra, "
            'with pip install ".[diffusion]" in its folder',
        )
