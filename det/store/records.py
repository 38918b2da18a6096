"""Result records: the small files in results/ from which every table and figure is made.

docs/formats.md describes them. `det.paper.recording` supplies the parts.
"""

from pathlib import Path
from typing import Any

from det.io.files import read_json, write_json
from det.store.migrations import FORMAT, check_format, migrated_record

FIGURE_4 = ("/m/059wk", "01835496")  # Nintendo and travel.v.01, which an extract always holds
Record = dict[str, Any]


def metric_of(run: Record) -> str:
    """The metric by which a run is judged."""
    return next(metric for metric in ("mrr", "accuracy", "mae", "roc_auc") if metric in run["metrics"]["valid"])


def write_record(path: str | Path, dataset: str, profile: str, schedule: str, runs: list[Record], **parts: Any) -> None:
    """Store `runs`, which differ in their seed alone, under the labels that place them in the tables."""
    labels = {"task": runs[0]["task"], "dataset": dataset, "model": runs[0]["model"]}
    record = {"format": FORMAT, **labels, "profile": profile, "schedule": schedule, "runs": runs, **parts}
    if not is_on_show(record):
        record.pop("extract", None)
    write_json(Path(path), record)


def is_on_show(record: Record) -> bool:
    """Whether the explorer and the chapters show its attention. No other record keeps an extract, which is large."""
    if record["profile"] == "notebook":
        return True
    is_main = record["model"] == "det-text" or (record["model"], record["schedule"]) == ("det", "full")
    return is_main and record["runs"][0]["settings"]["seed"] == 0


def read_record(path: Path) -> Record:
    record = read_json(path)
    check_format(record, path)
    return migrated_record(record)


def read_records(results: str | Path) -> list[Record]:
    """Every record under `results`, which keeps them as PROFILE/records/NAME.json or NAME/MODEL.json."""
    paths = sorted(Path(results).glob("*/records/**/*.json"))
    return [read_record(path) | {"name": path.stem} for path in paths]
