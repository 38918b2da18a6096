"""The RUN folder: what training leaves, and all that evaluation needs. docs/formats.md describes it."""

import hashlib
import platform
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch

from det import __version__
from det.arms import label_of
from det.core import parallel
from det.core.data import Dataset, Stored, read_tensors, write_tensors
from det.core.device import compiler, describe, step_dtype
from det.core.errors import DetError
from det.core.files import PARTIAL, read_json, write_json
from det.core.records import stored_settings
from det.core.trainer import Task, fit

FORMAT = 1
MANIFEST, MODEL, GRAPH, NAMES = "run.json", "model.safetensors", "graph.safetensors", "names.json"
CHECKPOINT, STARTED = "checkpoint.pt", "started.json"  # these two exist only until the run has finished
_PACKAGE = Path(__file__).parents[1]
AnyTask = TypeVar("AnyTask", bound=Task)


@dataclass(frozen=True, repr=False)
class Run(Generic[AnyTask]):
    """A trained model with its data. `info` is the content of its run.json, and `task` holds the model and the data."""

    info: dict[str, Any]
    task: AnyTask

    def __repr__(self) -> str:
        return f"Run(task={self.info['task']!r}, best_epoch={self.info['best_epoch']})"

    def evaluate(self, split: str = "test") -> dict[str, float]:
        """The task's metrics on the split `train`, `valid` or `test`."""
        return self.task.evaluate(split)


def train_run(
    name: str, task: AnyTask, dataset: Dataset, out: str | Path, overwrite: bool, progress: bool
) -> Run[AnyTask]:
    """Train `task` and store it in the folder `out`, resuming if the same run was cut short there."""
    folder, config, data = Path(out).expanduser(), task.config, dataset.stored()
    identity = {"task": name, "settings": config.model_dump(), "data_sha256": data.sha256()}
    identity["code_sha256"] = code_sha256("core", "nn", name, *[f"plus/{name}"] * config.extended)
    device = next(task.model.parameters()).device
    parallel.join(device)
    if parallel.rank() == 0:
        _claim(folder, identity, overwrite)
    parallel.meet()
    commit = _commit()
    history = fit(task, folder / CHECKPOINT, progress)
    manifest = {
        "format": FORMAT,
        "model": label_of(name, config.model_dump()),
        **identity,
        "counts": dataset.counts(),
        "commit": commit,
        "versions": {"det": __version__, "python": platform.python_version(), "torch": str(torch.__version__)},
        "device": describe(device),
        "processes": parallel.processes(),
        "precision": str(step_dtype(config.precision, device)).removeprefix("torch."),
        "compiled": compiler(config.compile, device, task.compilable),
        "peak_memory_gb": _peak_memory_gb(),
        "parameters": sum(parameter.numel() for parameter in task.model.parameters()),
        **vars(history),
    }
    if parallel.rank() == 0:
        _store(folder, task, data, manifest)
    parallel.meet()
    return Run(manifest, task)


def open_run(
    name: str, folder: str | Path, device: str, build: Callable[[dict[str, Any], dict[str, Any]], AnyTask]
) -> Run[AnyTask]:
    """Open a run of the task `name`. `build` makes the task from the stored data and the settings."""
    folder = Path(folder).expanduser()
    info = read_manifest(folder)
    if info["task"] != name:
        raise DetError(f"{folder} holds a run of the {info['task']} task: open it with det.{info['task']}.load_run")
    task = build(read_tensors(folder / GRAPH) | read_json(folder / NAMES), stored_settings(info) | {"device": device})
    task.model.load_state_dict(read_tensors(folder / MODEL))
    return Run(info, task)


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        if (folder / STARTED).is_file():
            raise DetError(f"the run in {folder} has not finished: repeat its training command to resume it")
        raise DetError(f"{folder} is not a run folder: it has no {MANIFEST}")
    return read_json(folder / MANIFEST, FORMAT)


def _store(folder: Path, task: Task, data: Stored, manifest: dict[str, Any]) -> None:
    """The manifest goes first and comes back last, so a folder that has one is whole."""
    (folder / MANIFEST).unlink(missing_ok=True)
    write_tensors(folder / MODEL, task.model.state_dict())
    write_tensors(folder / GRAPH, data.tensors)
    write_json(folder / NAMES, data.names)
    write_json(folder / MANIFEST, manifest)
    for file in (STARTED, CHECKPOINT, CHECKPOINT + PARTIAL):
        (folder / file).unlink(missing_ok=True)


def _claim(folder: Path, identity: dict[str, Any], overwrite: bool) -> None:
    """Keep a checkpoint of this very run. Give up anything else only if asked, and never a stranger's files."""
    if folder.is_file():
        raise DetError(f"{folder} is a file; a run needs a folder")
    started = read_json(folder / STARTED) if (folder / STARTED).exists() else None
    if started == identity:
        return
    if started is None and not (folder / MANIFEST).exists():
        if any(not path.name.endswith(PARTIAL) for path in folder.glob("[!.]*")):
            raise DetError(f"{folder} holds files and is not a run folder: choose a new or empty one")
    elif not overwrite:
        other = "a finished run" if started is None else "an unfinished run of other settings, data or code"
        raise DetError(f"{folder} holds {other}: choose another folder, or pass --overwrite (overwrite=True)")
    (folder / CHECKPOINT).unlink(missing_ok=True)
    write_json(folder / STARTED, identity)


def code_sha256(*folders: str) -> str:
    """A hash of the source in these folders of det, so that no run is half one program's and half another's."""
    files = sorted(path for folder in folders for path in (_PACKAGE / folder).glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def _commit() -> str | None:
    """The commit of the checkout that `det` is imported from, if any, marked if `det` differs from it."""
    if not (_PACKAGE.parent / ".git").exists():
        return None
    try:
        head, changes = (
            subprocess.check_output(["git", *words], cwd=_PACKAGE, text=True, stderr=subprocess.DEVNULL).strip()
            for words in (["rev-parse", "HEAD"], ["status", "--porcelain", "."])
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return head + ("-dirty" if changes else "")


def _peak_memory_gb() -> float | None:
    """The most host memory that this process has held."""
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
