"""The records as tidy DataFrames: one row for each observation, one column for each variable."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from det.paper.arms import arm_of
from det.paper.report.pooling import Labels, pool
from det.store.records import Record, metric_of

LABELS = list(Labels._fields)
_PROFILES, _SCHEDULES = {"cpu": 1, "gpu": 2}, {"short": 1, "medium": 2, "full": 3}


def scores(records: list[Record]) -> pd.DataFrame:
    """A row for each run, split and metric. A KG also has `mrr/RELATION` on validation data, and `mrr/unseen`.

    `main` marks the metric by which the task is judged, and `count` is the number of triples behind a part's MRR.
    """
    rows = (
        (*labels, run["settings"]["seed"], *score, sum(run["seconds"].values()) / 60, run["device"], _reranked(run))
        for labels, runs in pool(records).items()
        for run in runs
        for score in _scores(run)
    )
    table = _frame(rows, [*LABELS, "seed", "split", "metric", "value", "count", "minutes", "device", "reranked"])
    return table.assign(main=table["metric"].isin(["mrr", "accuracy", "mae", "roc_auc"]))


def curves(records: list[Record]) -> pd.DataFrame:
    """A row for each run and validated epoch."""
    rows = (
        (*labels, run["settings"]["seed"], point["epoch"], point[metric_of(run)])
        for labels, runs in pool(records).items()
        for run in runs
        for point in run["curve"]
        if metric_of(run) in point
    )
    return _frame(rows, [*LABELS, "seed", "epoch", "valid"])


def timings(records: list[Record], search_every: int | None = None) -> pd.DataFrame:
    """A row for each timed round and model, with the seconds of a whole run that the round predicts.

    With `search_every`, it is a run that searches once in that many epochs, whatever the record's own period.
    """
    rows = (
        (
            dataset,
            record["profile"],
            record["device"],
            model,
            number,
            times["steps"] * epochs,
            times["search"] * (epochs / search_every if search_every else searches),
        )
        for dataset, record in studies(records, "timing").items()
        for epochs, searches in [(record["repeats"]["steps"], record["repeats"]["search"])]
        for model, rounds in record["seconds"].items()
        for number, times in enumerate(rounds)
    )
    table = _frame(rows, ["dataset", "profile", "device", "model", "round", "steps", "search"])
    return table.assign(seconds=table["steps"] + table["search"])


def planted(records: list[Record]) -> pd.DataFrame:
    """A row for each planted graph, arm and seed: accuracy, and how often a true relative was `found`, in percent."""
    rows = (
        (
            dataset,
            record["profile"],
            row["device"],
            row["model"],
            row["settings"]["seed"],
            row["found"],
            *(row["metrics"][split]["accuracy"] for split in ("valid", "test")),
        )
        for dataset, record in studies(records, "planted").items()
        for row in record["arms"]
    )
    return _frame(rows, ["dataset", "profile", "device", "model", "seed", "found", "valid", "test"])


def studies(records: list[Record], task: str, model: str | None = None) -> dict[str, Record]:
    """For each dataset, the record of `task` and `model` from the largest profile and schedule."""
    found = [record for record in records if (record["task"], record.get("model")) == (task, model)]
    found.sort(key=lambda r: (r["dataset"], _size(r["profile"], r.get("schedule", "")), -len(r["name"])))
    return {record["dataset"]: record for record in found}


def largest(table: pd.DataFrame, by: str | list[str] = "dataset") -> pd.DataFrame:
    """For each group `by`, the rows of its largest budget: gpu before cpu, then `full`, `medium` and `short`."""
    return table[table["size"] == table.groupby(by)["size"].transform("max")]


def _reranked(run: Record) -> bool:
    return bool(run["settings"].get("rerank"))


def _size(profile: str, schedule: str) -> int:
    return 10 * _PROFILES.get(profile, 0) + _SCHEDULES.get(schedule, 0)


def _frame(rows: Iterable[tuple[object, ...]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=columns).sort_values("dataset", kind="stable", ignore_index=True)
    table["name"] = [arm_of(model).name for model in table["model"]]
    if "schedule" in table:
        table["budget"] = [f"{p}, {s}" for p, s in zip(table["profile"], table["schedule"], strict=True)]
        table["size"] = list(map(_size, table["profile"], table["schedule"]))
    return table.astype({key: str for key in (*LABELS, "name", "budget", "metric") if key in table})


def _scores(run: Record) -> Iterator[tuple[str, str, float, float]]:
    for split, metrics in run["metrics"].items():
        yield from ((split, metric, value, np.nan) for metric, value in metrics.items() if metric != "queries")
    for relation, sides in run.get("ranks", {}).get("valid", {}).items():
        yield "valid", f"mrr/{relation}", np.mean(1 / np.array(list(sides.values()))), len(sides["tail"])
    for split, metrics in run.get("unseen", {}).items():
        yield split, "mrr/unseen", metrics["mrr"], metrics["queries"] / 2
