"""The numbers that the paper prints in its tables. They are quoted, not measured."""

from functools import cache
from pathlib import Path

import pandas as pd

from det.paper.report.intervals import sign


@cache
def quoted() -> pd.DataFrame:
    """One row for each printed number. `paper` and `paper_std` are text, so that they keep their digits."""
    table = pd.read_csv(Path(__file__).with_name("paper.csv"), dtype=str, keep_default_na=False)
    # On molecules, our model without the semantic encoder is Graphormer.
    on_molecules = table["artifact"].isin(["table4", "table5"]) & (table["name"] == "Graphormer")
    return table.assign(model=table["name"].str.lower().mask(on_molecules, "structural"))


def printed(artifact: str, dataset: str, model: str, metric: str) -> str:
    """One held-out number as the paper prints it, with a leading zero, or "" if it prints none."""
    rows = quoted().query("artifact == @artifact and dataset == @dataset and model == @model and metric == @metric")
    return "".join("0" * value.startswith(".") + value for value in rows["paper"].tail(1))


def printed_gain(artifact: str, dataset: str, model: str, against: str, metric: str) -> float:
    """By how much the paper has `model` better than `against`, or NaN if it lacks either."""
    ours, theirs = (float(printed(artifact, dataset, label, metric) or "nan") for label in (model, against))
    return sign(metric) * (ours - theirs)


def datasets(artifact: str) -> list[str]:
    return list(quoted().query("artifact == @artifact")["dataset"].unique())


def published() -> pd.DataFrame:
    """The test MRR of other methods, quoted from their `origin`."""
    return pd.read_csv(Path(__file__).with_name("published.csv"))
