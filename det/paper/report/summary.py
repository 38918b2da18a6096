"""results/summary.csv: every measured figure, one to a row."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from det.paper.arms import CONTROL, arm_of
from det.paper.report import frames
from det.paper.report.intervals import SEEDS, Estimate, bootstrap, student
from det.paper.report.paper import quoted
from det.paper.report.pooling import Labels, pool
from det.store.records import Record

COLUMNS = (
    "artifact,dataset,model,metric,split,value,std,ci_low,ci_high,runs,paper,profile,schedule,device,train_seconds"
)


def summarize(records: list[Record]) -> pd.DataFrame:
    columns = COLUMNS.split(",")
    table = pd.DataFrame([*_run_rows(records), *_study_rows(records)], columns=[c for c in columns if c != "paper"])
    table = table.merge(quoted(), "left", ["artifact", "dataset", "model", "metric", "split"])
    return table[columns].sort_values(["artifact", "dataset", "model"], kind="stable", ignore_index=True)


def _run_rows(records: list[Record]) -> Iterator[Record]:
    pooled = pool(records)
    for (*keys, split, metric), runs in frames.scores(records).groupby([*frames.LABELS, "split", "metric"], sort=False):
        labels = Labels(*keys)
        beside = {other.model for other in pooled if other == labels._replace(model=other.model)}
        if artifacts := _artifacts(labels, beside, metric):
            few = len(runs) < SEEDS and metric not in ("accuracy", "roc_auc", "mrr/unseen") and split != "train"
            units = np.mean([_units(run, split, metric) for run in pooled[labels]], 0) if few else None
            row = labels._asdict() | _figures(
                runs["value"], student(runs["value"]) if units is None else bootstrap(units)
            )
            row |= {"metric": metric, "split": split, "device": "; ".join(sorted(set(runs["device"])))}
            yield from (
                row | {"artifact": a, "train_seconds": round(60 * runs["minutes"].mean(), 1)} for a in artifacts
            )


def _artifacts(labels: Labels, beside: set[str], metric: str) -> list[str]:
    """The table that an arm was run for, and any other that shows it `beside` the arms of its budget."""
    shown = {arm_of(model).artifact for model in beside - {"det", CONTROL}}
    own = arm_of(labels.model).artifact
    if metric.startswith("mrr/") and metric != "mrr/unseen":
        return ["table7"] * ({"det", "structural"} <= beside and own == "table6" and labels.model != CONTROL)
    if own in ("figure6", "inductive"):
        return [own]
    main = {"kg": "table2", "node": "table3", "graph": "table4" if labels.dataset.startswith("PCQM4M") else "table5"}
    headline = labels.schedule == "full" and labels.model not in (CONTROL, "det-text")
    found = [main[labels.task] if headline else "table6"] + ["table6"] * (own == "table6" and "table6" in shown)
    return list(dict.fromkeys(found + ["figure6"] * (labels.model == "det" and "figure6" in shown)))


def _units(run: Record, split: str, metric: str) -> np.ndarray:
    """The value of each held-out triple or molecule."""
    if "errors" in run:
        return np.array(run["errors"][split])
    metric, _, relation = metric.partition("/")
    groups = [run["ranks"][split][relation]] if relation else run["ranks"][split].values()
    ranks = np.concatenate([[sides["tail"], sides["head"]] for sides in groups], 1)
    values = 1 / ranks if metric == "mrr" else ranks if metric == "mr" else ranks <= int(metric.removeprefix("hits@"))
    return np.asarray(values.mean(0))  # a triple's two queries are far from independent, so they stay together


def _study_rows(records: list[Record]) -> Iterator[Record]:
    for record in frames.studies(records, "hops").values():
        for metric, value in record["frequencies"].items():
            labels = {"artifact": "table1", "model": "", "metric": metric, "split": "train"}
            yield record | labels | _figures(pd.Series([value]), student([value]))
    for artifact, table, metric, splits in (
        ("figure5", frames.timings(records), "seconds", {"train": "seconds"}),
        ("planted", frames.planted(records), "accuracy", {"valid": "valid", "test": "test"}),
    ):
        for _, rows in table.groupby(["dataset", "model"], sort=False):
            for split, column in splits.items():
                labels = dict(rows.iloc[0]) | {"artifact": artifact, "metric": metric, "split": split}
                yield labels | _figures(rows[column], student(rows[column]))


def _figures(values: pd.Series, interval: Estimate) -> dict[str, float]:
    figures = {"value": values.mean(), "std": values.std(), "ci_low": interval.low, "ci_high": interval.high}
    return {key: round(figure, 5) for key, figure in figures.items()} | {"runs": len(values)}
