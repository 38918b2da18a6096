"""What the benchmarks share: a row of results/benchmarks.csv, and a clock."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from det import kg
from det.core.device import resolve, timed
from det.kg.task import KGTask
from det.paper.pipeline.profile import Profile
from det.store.folders import read_manifest
from det.store.runs import Run

DEVICE = resolve("auto")
QUICK: dict[str, Any] = {  # a small model and a short schedule for WN18RR, chosen on validation data
    "model": "det",
    "width": 64,
    "expansion": 1,
    "neighbors": 6,
    "epochs": 5,
    "batch_size": 1024,
    "lr": 0.02,
    "embedding_lr": 0.015,
    "weight_decay": 0.2,
    "dropout": 0,
    "neighbor_dropout": 0,
    "source_dropout": 0.6,
    "embedding_dropout": 0.1,
    "answer_dropout": 0.1,
    "label_smoothing": 0.25,
    "masked_answers": 16,
    "search_every": 3,
    "validate_every": 5,
}


class Row(NamedTuple):
    benchmark: str
    ours: float
    baseline: float
    ratio: float
    unit: str


def settings_of(section: str, name: str) -> dict[str, Any]:
    """The settings of a headline run, in this device's profile."""
    path = Path("params.yaml" if DEVICE.type == "cuda" else "profiles/cpu/params.yaml")
    settings: dict[str, Any] = Profile.read(path).runs(section, name)[name]["settings"]
    return settings


def pipeline_run(dataset: str, scratch: Path) -> Run[KGTask]:
    """The pipeline's DET+ on `dataset` if it is there, or else one that is trained alike."""
    folder, settings = Path(f"runs/cpu/{dataset}-plus/seed-0"), settings_of("kg", f"{dataset}-plus")
    return kg.load_run(folder) if folder.exists() else kg.train(dataset, scratch / dataset, **settings)


def trained(task: str, data: str | Path, run: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The run.json of `det train` in a process of its own, with its `wall` seconds."""
    # A child starts with its parent's peak of memory, so a small process stands between.
    command = [sys.executable, "-c", "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"]
    command += [sys.executable, "-m", "det", "train", task, data, "--out", run, "--overwrite"]
    command += [f"--set={key}={value}" for key, value in settings.items()]
    wall = seconds(lambda: subprocess.run(command, check=True))
    info = read_manifest(run)
    log(str({key: info[key] for key in ("counts", "seconds", "peak_memory_gb")}))
    return info | {"wall": wall}


def seconds(work: Callable[[], object]) -> float:
    taken = {"work": 0.0}
    with timed(taken, "work", DEVICE):
        work()
    return taken["work"]


def in_turns(*works: Callable[[], object], repeats: int = 3) -> list[float]:
    """Each one's median seconds, after a round of warm-up. They take turns, so that a drift in speed hits all."""
    rounds = [[seconds(work) for work in works] for _ in range(1 + repeats)]
    return [median(times) for times in zip(*rounds[1:], strict=True)]


def log(text: str) -> None:
    print(time.strftime("%X"), text, file=sys.stderr, flush=True)
