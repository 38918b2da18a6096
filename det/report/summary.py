"""results/summary.csv: every measured figure, one to a row."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from det.core.errors import DetError
from det.core.records import Record
from det.report.intervals import interval
from det.report.paper import quoted

COLUMNS = (
    "artifact,dataset,model,metric,split,value,std,ci_low,ci_high,runs,paper,profile,schedule,device,train_seconds"
)
CONTROL = "det-random-neighbors"


class Arm(NamedTuple):
    """The labels of runs that differ in their seed alone."""

    task: str
    dataset: str
    model: str
    profile: str
    schedule: str


def arms(records: list[Record]) -> dict[Arm, list[Record]]:
    """Pool the runs of records that have the same labels."""
    pooled: dict[Arm, list[Record]] = defaultdict(list)
    for record in records:
        pooled[Arm(*(record[label] for label in Arm._fields))] += record["runs"]
    for arm, runs in pooled.items():
        settings = [run["settings"] | {"seed": None} for run in runs]
        if settings.count(settings[0]) < len(runs) or len({run["settings"]["seed"] for run in runs}) < len(runs):
            raise DetError(f"records labelled {', '.join(arm)} must differ in their seeds, and in nothing else")
    return pooled


def summarize(records: list[Record]) -> pd.DataFrame:
    rows: list[Record] = []
    for arm, runs in arms(records).items():
        rows += _rows(_artifact(arm), arm, runs)
        if arm.model == "det" and "control" in runs[0]:
            rows += _rows("table6", arm._replace(model=CONTROL), [run | run["control"] for run in runs])
    table = pd.DataFrame(rows, columns=[column for column in COLUMNS.split(",") if column != "paper"])
    table = table.merge(quoted(), "left", ["artifact", "dataset", "model", "metric", "split"])
    return table[COLUMNS.split(",")].sort_values(["artifact", "dataset", "model"], kind="stable", ignore_index=True)


def _artifact(arm: Arm) -> str:
    if arm.task == "graph":
        return "table4" if arm.dataset.startswith("PCQM4M") else "table5"
    return "table2" if arm.task == "kg" else "table3"


def _rows(artifact: str, arm: Arm, runs: list[Record]) -> Iterator[Record]:
    shared = arm._asdict() | {
        "artifact": artifact,
        "runs": len(runs),
        "device": "; ".join(sorted({run["device"] for run in runs})),
        "train_seconds": round(sum(sum(run["seconds"].values()) for run in runs) / len(runs), 1),
    }
    for split, metrics in runs[0]["metrics"].items():
        for metric in (metric for metric in metrics if metric != "queries"):
            values = pd.Series([run["metrics"][split][metric] for run in runs])
            low, high = interval(runs, split, metric)
            figures = {"value": values.mean(), "std": values.std(), "ci_low": low, "ci_high": high}
            yield shared | {"metric": metric, "split": split} | {key: round(x, 5) for key, x in figures.items()}
