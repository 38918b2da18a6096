"""Finding and fetching a benchmark's files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from zipfile import BadZipFile

from det.errors import DetError
from det.io.files import sha256_of


def download(url: str, path: Path, sha256: str | None = None) -> Path:
    """Return `path`, first downloading it from `url` if it is absent. Either way it must match `sha256`."""
    if path.exists():  # pooch would replace a file that the user has edited
        if sha256 and sha256 != sha256_of(path):
            raise DetError(f"{path} fails its SHA-256 check: delete it to download it again")
        return path
    import pooch  # a slow import

    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, sha256, path.name, path.parent)
    except OSError as error:
        raise DetError(f"cannot download {url} ({error}): put that file at {path}") from None
    except ValueError:
        raise DetError(
            f"the download of {url} fails its SHA-256 check: try again, or put that file at {path}"
        ) from None
    return path


@contextmanager
def unpacking(raw: Path) -> Iterator[None]:
    """Around one of torch_geometric's loaders, once `download` has fetched its files into `raw`.

    Their own downloads check no certificate, keep a file that was cut short, and may delete what is there.
    """
    try:
        yield
    except (ValueError, EOFError, KeyError, IndexError, UnpicklingError, BadZipFile) as error:
        raise DetError(f"a file in {raw} is damaged ({error}): delete it to download it again") from error


def data_folder() -> Path:
    """Where benchmarks are kept, each as NAME/raw/."""
    return Path(os.environ.get("DET_DATA", "data")).expanduser()


def benchmark_named(data: str | Path, names: Iterable[str]) -> str:
    """The one of `names` that `data` spells, in any letter case."""
    by_lower = {name.lower(): name for name in names}
    if str(data).lower() not in by_lower:
        raise DetError(f"no data found for '{data}'; the benchmarks are {', '.join(by_lower.values())}")
    return by_lower[str(data).lower()]
