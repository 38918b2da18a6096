"""Training beside the first release, whose code comes from this repository's history."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from benchmarks.measuring import Row, settings_of, trained

RELEASE = "66ad376"
# A small model of FB15k-237. The release's MRR after its two epochs is the goal.
SMALL: dict[str, Any] = {"width": 96, "expansion": 1, "epochs": 2, "batch_size": 1024, "lr": 0.008, "neighbors": 32}
SMALL |= {"hide": "pair", "dropout": 0, "source_dropout": 0.3, "embedding_dropout": 0.15, "answer_dropout": 0.1}
SMALL |= {"label_smoothing": 0.25, "validate_every": 100, "search_every": 100, "fetch_weight": 0.1}


def throughput(scratch: Path) -> Iterator[Row]:
    """One epoch of each side's headline run, with its share of the searches."""
    old = _released(scratch)
    params = yaml.safe_load((old / "profiles/cpu/params.yaml").read_bytes())
    for task, name, unit, each in (("graph", "ZINC", "molecules/s", 1), ("kg", "FB15k-237", "queries/s", 2)):
        headline, released = settings_of(task, name), params[task][name]["settings"]
        sides = {f"throughput-vs-release-{task}": headline}
        if task == "kg":
            sides["throughput-vs-release-kg-same-edges"] = headline | {"neighbors": released["neighbors"]}
        theirs = each * _examples_a_second(task, name, scratch, released, old)
        for benchmark, settings in sides.items():
            ours = each * _examples_a_second(task, name, scratch, settings, Path.cwd())
            yield Row(benchmark, ours, theirs, ours / theirs, unit)


def time_to_mrr(scratch: Path) -> Iterator[Row]:
    """Ours is the shortest whole run that reaches the release's validation MRR. The runs grow by a quarter epoch."""
    old = trained("kg", "FB15k-237", scratch / "run", SMALL, _released(scratch))
    shared = SMALL | {"shared_queries": 8, "muon_every": 4, "epochs": 4}
    runs = (trained("kg", "FB15k-237", scratch / "run", shared | {"max_steps": steps}) for steps in range(300, 540, 33))
    goal = old["curve"][-1]["mrr"]
    if (new := next((run for run in runs if run["curve"][-1]["mrr"] >= goal), None)) is None:
        raise SystemExit(f"none of the schedules reaches the release's MRR of {goal:.4f}")
    ours, theirs = (run["seconds"]["steps"] + run["seconds"]["search"] for run in (new, old))
    yield Row("time-to-mrr-vs-release", ours, theirs, theirs / ours, "s")
    reached = new["curve"][-1]["mrr"]
    yield Row("mrr-vs-release", reached, goal, reached / goal, "MRR")


def _examples_a_second(task: str, name: str, scratch: Path, settings: dict[str, Any], code: Path) -> float:
    info = trained(task, name, scratch / "run", settings | {"epochs": 1}, code)
    seconds = info["seconds"]["steps"] + info["seconds"]["search"] / info["settings"].get("search_every", 1)
    return float(info["counts"]["train"] / seconds)


def _released(scratch: Path) -> Path:
    subprocess.run(["git", "archive", f"--output={scratch}/code.zip", RELEASE, "det", "profiles"], check=True)
    shutil.unpack_archive(scratch / "code.zip", scratch / "release")
    return scratch / "release"
