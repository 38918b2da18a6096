"""A run: training a task into a folder, and opening that again."""

import hashlib
import platform
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch

from det import __version__
from det.core import parallel
from det.core.data import Dataset, Stored
from det.core.device import advice_on_memory, describe, step_dtype
from det.core.trainer import History, Task, backend_of, fit
from det.errors import DetError
from det.io.files import read_json, read_tensors
from det.store.folders import CHECKPOINT, GRAPH, MODEL, NAMES, claimed, store, stored_manifest
from det.store.migrations import FORMAT, migrated_data, migrated_manifest, migrated_weights

_PACKAGE = Path(__file__).parents[1]
Contents = tuple[dict[str, Any], dict[str, torch.Tensor]]  # a run's data, and its weights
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
    name: str,
    task: AnyTask,
    dataset: Dataset,
    out: str | Path,
    overwrite: bool,
    progress: bool,
    rivals: Sequence[AnyTask] = (),
) -> Run[AnyTask]:
    """Train `task` and store it in the folder `out`, resuming if the same run was cut short there.

    Any `rivals`, which are the task with other settings, are trained too. The best on validation data is stored.
    """
    folder, config, data = Path(out).expanduser(), task.config, dataset.stored()
    identity = {"task": name, "settings": config.model_dump(), "data_sha256": data.sha256()}
    identity["code_sha256"] = _code_sha256("core", "nn", name)
    buffers = {key: buffer.cpu() for key, buffer in task.model.named_buffers()}  # such as what a rule fetched
    started = identity | {"buffers_sha256": Stored(buffers, {}).sha256()}
    device, first = next(task.model.parameters()).device, parallel.rank() == 0
    parallel.join(device)
    with claimed(folder, started, overwrite) if first else nullcontext(), advice_on_memory(dict(config)):
        parallel.meet()
        commit = _commit()
        fitted = [(task, fit(task, folder / CHECKPOINT, progress))]
        fitted += [(rival, fit(rival, None, progress)) for rival in rivals]
        task, history, trials = _best(fitted)
        manifest = {
            "format": FORMAT,
            "model": config.label,
            **identity | {"settings": task.config.model_dump()} | ({"trials": trials} if rivals else {}),
            "counts": dataset.counts(),
            "commit": commit,
            "versions": {"det": __version__, "python": platform.python_version(), "torch": str(torch.__version__)},
            "device": describe(device),
            "processes": parallel.processes(),
            "precision": str(step_dtype(config.precision, device)).removeprefix("torch."),
            "compiled": backend_of(task),
            "peak_memory_gb": _peak_memory_gb(),
            "parameters": sum(parameter.numel() for parameter in task.model.parameters() if parameter.requires_grad),
            **vars(history),
        }
        if first:
            store(folder, task.model.state_dict(), data, manifest)
    parallel.meet()
    return Run(manifest, task)


def _best(fitted: list[tuple[AnyTask, History]]) -> tuple[AnyTask, History, list[dict[str, Any]]]:
    """The first of the best, with the others' time added to its own. And how each differs, with its score."""
    scores = [history.curve[history.best_epoch - 1][task.metric] for task, history in fitted]
    task, history = fitted[scores.index((max if fitted[0][0].higher_is_better else min)(scores))]
    if others := [sum(other.seconds.values()) for _, other in fitted if other is not history]:
        history.seconds["other settings"] = sum(others)
    settings = [each.config.model_dump() for each, _ in fitted]
    varied = [key for key, value in settings[0].items() if any(other[key] != value for other in settings)]
    trials = [{"settings": {k: own[k] for k in varied}, "valid": s} for own, s in zip(settings, scores, strict=True)]
    return task, history, trials


def read_contents(folder: Path, manifest: dict[str, Any]) -> Contents:
    return read_tensors(folder / GRAPH) | read_json(folder / NAMES), read_tensors(folder / MODEL)


def open_run(
    name: str,
    folder: str | Path,
    device: str,
    build: Callable[[dict[str, Any], dict[str, Any]], AnyTask],
    read: Callable[[Path, dict[str, Any]], Contents] = read_contents,
) -> Run[AnyTask]:
    """Open a run of the task `name`. `build` makes the task from the stored data and the settings."""
    folder = Path(folder).expanduser()
    stored = stored_manifest(folder)
    if stored["task"] != name:
        other = stored["task"]
        raise DetError(f"{folder} holds a run of the {other} task: open it with det.{other}.load_run")
    info, (data, weights) = migrated_manifest(stored), read(folder, stored)
    task = build(migrated_data(stored, data), info["settings"] | {"device": device})
    try:
        task.model.load_state_dict(migrated_weights(stored, weights))
    except RuntimeError:
        raise DetError(f"{folder / MODEL} does not fit this run's settings and data: is it another run's?") from None
    return Run(info, task)


def _code_sha256(*folders: str) -> str:
    """A hash of the source in these folders of det, so that no run is half one program's and half another's."""
    files = sorted(path for folder in folders for path in (_PACKAGE / folder).glob("**/*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files if path.stem.isidentifier())).hexdigest()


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
