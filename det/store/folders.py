"""The RUN folder: what training leaves, and all that evaluation needs. docs/formats.md describes it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from torch import Tensor

from det.core.data import Stored
from det.errors import DetError
from det.io.files import PARTIAL, read_json, replacing, write_json, write_tensors
from det.store.migrations import check_format, migrated_manifest

MANIFEST, MODEL, GRAPH, NAMES = "run.json", "model.safetensors", "graph.safetensors", "names.json"
CHECKPOINT, STARTED, LOCK = "checkpoint.pt", "started.json", ".lock"  # these exist only until the run has finished
_OURS = {"task", "settings", "data_sha256"}  # keys that tell our files from another tool's of the same name


def read_manifest(folder: Path) -> dict[str, Any]:
    """A run's run.json, in today's format."""
    return migrated_manifest(stored_manifest(folder))


def stored_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        if (folder / STARTED).is_file():
            raise DetError(f"the run in {folder} has not finished: repeat its training command to resume it")
        raise DetError(f"{folder} is not a run folder: it has no {MANIFEST}")
    manifest = read_json(folder / MANIFEST)
    if not manifest.keys() >= _OURS:
        raise DetError(f"{folder} is not a run folder: its {MANIFEST} is another tool's")
    check_format(manifest, folder / MANIFEST)
    return manifest


def store(folder: Path, weights: dict[str, Tensor], data: Stored, manifest: dict[str, Any]) -> None:
    """A run that is in the folder stays whole until all the new files are written. Their manifest comes last."""
    with ExitStack() as files:
        write_json(files.enter_context(replacing(folder / MANIFEST)), manifest)
        write_tensors(files.enter_context(replacing(folder / MODEL)), weights)
        write_tensors(files.enter_context(replacing(folder / GRAPH)), data.tensors)
        write_json(files.enter_context(replacing(folder / NAMES)), data.names)
        (folder / MANIFEST).unlink(missing_ok=True)
    for file in (STARTED, CHECKPOINT, CHECKPOINT + PARTIAL):
        (folder / file).unlink(missing_ok=True)


@contextmanager
def claimed(folder: Path, identity: dict[str, Any], overwrite: bool) -> Iterator[None]:
    """Hold `folder` for one run, and keep a checkpoint of that very run.

    Anything else is given up only if asked, and a stranger's files never are.
    """
    if folder.is_file():
        raise DetError(f"{folder} is a file; a run needs a folder")
    if _is_a_strangers(folder):
        raise DetError(f"{folder} holds files and is not a run folder: choose a new or empty one")
    try:
        held = FileLock(folder / LOCK, timeout=0).acquire()
    except Timeout:
        raise DetError(f"another training is writing to {folder}: wait for it, or choose another folder") from None
    try:
        with held:
            if _content(folder / STARTED) != identity:
                if not overwrite:
                    _refuse_another_run(folder)
                (folder / CHECKPOINT).unlink(missing_ok=True)
                write_json(folder / STARTED, identity)
            yield
    finally:
        (folder / LOCK).unlink(missing_ok=True)


def _refuse_another_run(folder: Path) -> None:
    for file, other in {
        MANIFEST: "a finished run",
        STARTED: "an unfinished run of other settings, data or code",
    }.items():
        if (folder / file).exists():
            raise DetError(f"{folder} holds {other}: choose another folder, or pass --overwrite (overwrite=True)")


def _is_a_strangers(folder: Path) -> bool:
    files = {path.name for path in folder.glob("[!.]*") if not path.name.endswith(PARTIAL)}
    markers = [_content(folder / name) for name in files & {MANIFEST, STARTED}]
    if any(markers):
        return not all(marker.keys() >= _OURS for marker in markers if marker)
    # A damaged marker is ours if the files beside it are.
    return (
        bool(files)
        and not (STARTED in files and files <= {STARTED, CHECKPOINT})
        and not (markers and {GRAPH, NAMES} <= files)
    )


def _content(path: Path) -> dict[str, Any] | None:
    try:
        return read_json(path)
    except (DetError, FileNotFoundError):
        return None
