"""results/summary.csv: every measured figure, one to a row."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from det.core.records import Record
from det.report.cost import run_seconds
from det.report.intervals import Estimate, estimate, student, units
from det.report.paper import quoted
from det.report.pooling import CONTROL, OPERATORS, Arm, Arms, ablations, arms, comparisons, studies

COLUMNS = (
    "artifact,dataset,model,metric,split,value,std,ci_low,ci_high,runs,paper,profile,schedule,device,train_seconds"
)


def summarize(records: list[Record]) -> pd.DataFrame:
    pooled = arms(records)
    rows = [row for artifact, arm in _placed(pooled) for row in _run_rows(artifact, arm, pooled[arm])]
    table = pd.DataFrame([*rows, *_study_rows(records)], columns=[c for c in COLUMNS.split(",") if c != "paper"])
    table = table.merge(quoted(), "left", ["artifact", "dataset", "model", "metric", "split"])
    return table[COLUMNS.split(",")].sort_values(["artifact", "dataset", "model"], kind="stable", ignore_index=True)


def _placed(pooled: Arms) -> list[tuple[str, Arm]]:
    """Each arm under the table that it was run for, and under any other that shows it."""
    placed = [(_artifact(arm), arm) for arm in pooled]
    relations = {dataset: c for dataset, c in comparisons(pooled, ["structural"]).items() if c.arm.task == "kg"}
    shown = {"table6": ablations(pooled), "table7": relations, "figure6": comparisons(pooled, OPERATORS)}
    for artifact, found in shown.items():
        placed += [(artifact, arm._replace(model=model)) for arm, runs in found.values() for model in runs]
    return list(dict.fromkeys(placed))


def _artifact(arm: Arm) -> str:
    if arm.model in OPERATORS[1:]:
        return "figure6"
    if arm.schedule != "full" or arm.model == CONTROL:
        return "table6"
    if arm.task == "graph":
        return "table4" if arm.dataset.startswith("PCQM4M") else "table5"
    return "table2" if arm.task == "kg" else "table3"


def _run_rows(artifact: str, arm: Arm, runs: list[Record]) -> Iterator[Record]:
    shared = arm._asdict() | {
        "artifact": artifact,
        "runs": len(runs),
        "device": "; ".join(sorted({run["device"] for run in runs})),
        "train_seconds": round(sum(sum(run["seconds"].values()) for run in runs) / len(runs), 1),
    }
    if artifact == "table7":
        metrics = [f"mrr/{relation}" for relation in runs[0]["ranks"]["valid"]]
        values = {("valid", metric): [units(run, "valid", metric).mean() for run in runs] for metric in metrics}
    else:
        keys = [(split, metric) for split, metrics in runs[0]["metrics"].items() for metric in metrics]
        values = {(s, m): [run["metrics"][s][m] for run in runs] for s, m in keys if m != "queries"}
    for (split, metric), by_seed in values.items():
        yield shared | {"metric": metric, "split": split} | _figures(pd.Series(by_seed), estimate(runs, split, metric))


def _study_rows(records: list[Record]) -> Iterator[Record]:
    for record in studies(records, "hops").values():
        for metric, value in record["frequencies"].items():
            figures = _figures(pd.Series([value]), Estimate(value, np.nan, np.nan))
            yield record | {"artifact": "table1", "model": "", "metric": metric, "split": "train", "runs": 1} | figures
    for record in studies(records, "timing").values():
        for model in record["seconds"]:
            seconds = run_seconds(record, model).sum(axis=1)
            labels = {"artifact": "figure5", "model": model, "metric": "seconds", "split": "train"}
            yield record | labels | {"runs": len(seconds)} | _figures(seconds, student(seconds))


def _figures(values: pd.Series, interval: Estimate) -> dict[str, float]:
    figures = {"value": values.mean(), "std": values.std(), "ci_low": interval.low, "ci_high": interval.high}
    return {key: round(figure, 5) for key, figure in figures.items()}
