"""Finding a user's tables in a folder."""

from pathlib import Path

from det.core.errors import DetError

_SUFFIXES = [kind + zipped for kind in (".txt", ".tsv", ".csv") for zipped in ("", ".gz")]


def files_in(folder: Path, stem: str) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if path.name.lower() in (stem + s for s in _SUFFIXES)]


def file_in(folder: Path, stem: str) -> Path:
    if len(found := files_in(folder, stem)) != 1:
        raise DetError(f"{folder} needs exactly one of {stem}.txt, {stem}.tsv and {stem}.csv; it has {len(found)}")
    return found[0]
