"""Result records: the small files in results/ from which every table and figure is made.

docs/formats.md describes them. Each task's `record` module supplies the parts.
"""

from pathlib import Path
from typing import Any

from det.core.files import read_json, write_json

FORMAT = 1
FIGURE_4 = ("/m/059wk", "01835496")  # Nintendo and travel.v.01, which an extract always holds
Record = dict[str, Any]
# What a setting was before it existed, where that is not its default. Stored runs and records that lack it get this.
_FORMERLY: dict[str, Record] = {
    "kg": {"shared_queries": 1, "fetched_states": "cached", "fetch_on": "embeddings"},
    "node": {"keep_hops": False},
    "graph": {"objective": "regression"},
}


def metric_of(run: Record) -> str:
    """The metric by which a run is judged."""
    return next(metric for metric in ("mrr", "accuracy", "mae", "roc_auc") if metric in run["metrics"]["valid"])


def stored_settings(run: Record) -> Record:
    """The settings that give a stored run's behaviour in today's code."""
    settings: Record = run["settings"]
    return _FORMERLY.get(run.get("task", ""), {}) | settings


def write_record(path: str | Path, dataset: str, profile: str, schedule: str, runs: list[Record], **parts: Any) -> None:
    """Store `runs`, which differ in their seed alone, under the labels that place them in the tables."""
    labels = {"task": runs[0]["task"], "dataset": dataset, "model": runs[0]["model"]}
    write_json(
        Path(path), {"format": FORMAT, **labels, "profile": profile, "schedule": schedule, "runs": runs, **parts}
    )


def read_records(results: str | Path) -> list[Record]:
    """Every record under `results`, which keeps them as PROFILE/records/NAME.json or NAME/MODEL.json."""
    paths = sorted(Path(results).glob("*/records/**/*.json"))
    return [read_json(path, FORMAT) | {"name": path.stem} for path in paths]
