"""Writing files so that a kill leaves the old one or the new one, never a part."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from det.core.errors import DetError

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


def write_json(path: Path, content: dict[str, Any]) -> None:
    """Write one top-level key a line: compact, yet readable with `head` and in a diff."""
    lines = (
        f"{json.dumps(key)}:{json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(',', ':'))}"
        for key, value in content.items()
    )
    with replacing(path) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read_json(path: Path, newest_format: int | None = None) -> dict[str, Any]:
    """Read what `write_json` wrote, refusing a `format` later than `newest_format`."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError as error:
        raise DetError(f"{path} is truncated or damaged: {error}") from None
    if not isinstance(content, dict):
        raise DetError(f"{path} was not written by det")
    if newest_format and content.get("format") not in range(1, newest_format + 1):
        raise DetError(f"{path} has format {content.get('format')}; this det reads formats up to {newest_format}")
    return content
