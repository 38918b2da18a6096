"""Writing files so that a kill leaves the old one or the new one, never a part."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from det.errors import DetError

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` once the block has written it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(path.name + PARTIAL)
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Write one top-level key a line: compact, yet readable with `head` and in a diff."""
    lines = (
        f"{json.dumps(key)}:{json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(',', ':'))}"
        for key, value in content.items()
    )
    with replacing(path) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    """Read what `write_json` wrote."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError as error:
        raise DetError(f"{path} is truncated or damaged: {error}") from None
    if not isinstance(content, dict):
        raise DetError(f"{path} was not written by det")
    return content


def write_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    with replacing(path) as scratch:
        # Cloning unties weights that layers share, which safetensors refuses.
        # Its `save_file` would ignore the umask.
        scratch.write_bytes(save({key: tensor.cpu().contiguous().clone() for key, tensor in tensors.items()}))


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        path.open("rb").close()  # safetensors calls a file missing whatever keeps it from opening it
        return load_file(path)
    except PermissionError as error:
        raise DetError(f"cannot read {path}: {error.strerror}") from None
    except (SafetensorError, FileNotFoundError) as error:
        raise DetError(f"{path} is missing, truncated or damaged: {error}") from None
