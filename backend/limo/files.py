"""Atomic writes, and JSON documents checked against a schema."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from limo.errors import InputError

Document = TypeVar("Document", bound=BaseModel)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(path, "is a folder, not a file" if path.is_dir() else "no such file")
    if path.stat().st_size == 0:
        raise InputError(path, "the file is empty")


def read_document(path: Path, schema: type[Document]) -> Document:
    require_file(path)
    try:
        return schema.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(path, f"{place[1:]}: {cause}" if place else cause) from error
    except ValueError as error:
        raise InputError(path, f"not valid JSON: {error}") from error


def write_document(path: Path, document: BaseModel) -> None:
    with atomic(path) as scratch:
        scratch.write_text(document.model_dump_json(indent=1) + "\n", encoding="utf-8")
