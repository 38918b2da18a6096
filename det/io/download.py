"""Finding and fetching a benchmark's files."""

import hashlib
import os
import shutil
import urllib.request
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from pickle import UnpicklingError
from zipfile import BadZipFile

from det.core.errors import DetError
from det.core.files import replacing


def download(url: str, path: Path, sha256: str | None = None) -> Path:
    """Return `path`, first downloading it from `url` if it is absent. Either way it must match `sha256`."""
    if path.exists():
        if not matches(path, sha256):
            raise DetError(f"{path} fails its SHA-256 check: delete it to download it again")
        return path
    with replacing(path) as scratch, scratch.open("wb") as file:
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                shutil.copyfileobj(response, file)
                if response.length:
                    raise HTTPException(f"it broke off, {response.length:,} bytes short")
        except (OSError, HTTPException) as error:
            raise DetError(f"cannot download {url} ({error}): put that file at {path}") from None
        file.flush()
        if not matches(scratch, sha256):
            raise DetError(f"the download of {url} fails its SHA-256 check: try again, or put that file at {path}")
    return path


@contextmanager
def from_files(raw: Path, urls: dict[str, str]) -> Iterator[None]:
    """Around one of torch_geometric's loaders: first download into `raw` the files of `urls` that it lacks.

    Their own downloads check no certificate, keep a file that was cut short, and may delete what is there.
    """
    for name, url in urls.items():
        download(url, raw / name)
    try:
        yield
    except (ValueError, EOFError, KeyError, IndexError, UnpicklingError, BadZipFile) as error:
        raise DetError(f"a file in {raw} is damaged ({error}): delete it to download it again") from error


def matches(path: Path, sha256: str | None) -> bool:
    with path.open("rb") as file:
        return sha256 in (None, hashlib.file_digest(file, "sha256").hexdigest())


def data_folder() -> Path:
    """Where benchmarks are kept, each as NAME/raw/."""
    return Path(os.environ.get("DET_DATA", "data")).expanduser()


def benchmark_named(data: str | Path, names: Iterable[str]) -> str:
    """The one of `names` that `data` spells, in any letter case."""
    by_lower = {name.lower(): name for name in names}
    if str(data).lower() not in by_lower:
        raise DetError(f"no data found for '{data}'; the benchmarks are {', '.join(by_lower.values())}")
    return by_lower[str(data).lower()]
