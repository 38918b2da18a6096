"""Tables 2 to 5: the paper's printed rows, and ours below them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from det.core.records import Record
from det.report.intervals import student
from det.report.paper import quoted
from det.report.summary import CONTROL, arms

NAMES = {
    "det": "DET",
    "det+": "DET+",
    "structural": "DET, structural only",
    CONTROL: "DET, random semantic neighbours",
    "gcn": "GCN",
    "graphsage": "GraphSAGE",
    "gat": "GAT",
}
BASELINES = ("gcn", "graphsage", "gat")
NOT_RUN = "not run"
_METRICS = {"mrr": "MRR", "mr": "MR", "hits@1": "Hits@1", "hits@10": "Hits@10"}
_FORMATS = {"mr": ".0f", "accuracy": ".2f", "mae": ".4f"}
_QUOTED = "Rows from the paper are quoted, not measured here."


class Table(NamedTuple):
    caption: str
    cells: pd.DataFrame

    def _repr_markdown_(self) -> str:
        return f"{self.caption}\n\n{self.cells.to_markdown(index=False, disable_numparse=True)}\n"

    def save(self, stem: Path) -> None:
        stem.with_suffix(".md").write_text(self._repr_markdown_(), encoding="utf-8")
        self.cells.to_csv(stem.with_suffix(".csv"), index=False)


def table2(summary: pd.DataFrame) -> Table:
    datasets = _datasets(summary, "table2")
    columns = {f"{d} {name}": (d, metric, "test") for d in datasets for metric, name in _METRICS.items()}
    return Table(
        f"**Table 2.** Filtered test ranks. {_QUOTED} Brackets give a 95% bootstrap interval over test triples, "
        "which leaves out the spread over seeds. summary.csv has the number of runs.",
        _cells(summary, "table2", columns, ["det", CONTROL]),
    )


def table3(summary: pd.DataFrame) -> Table:
    columns = {dataset: (dataset, "accuracy", "test") for dataset in _datasets(summary, "table3")}
    return Table(
        f"**Table 3.** Test accuracy in percent. {_QUOTED} The paper does not state its split. Ours are the mean and "
        "standard deviation over (n) seeded 60/20/20 splits, so compare our rows with each other.",
        _cells(summary, "table3", columns, [*BASELINES, "det", CONTROL]),
    )


def table4(summary: pd.DataFrame) -> Table:
    columns = {
        f"{d} {split} MAE": (d, "mae", split) for d in _datasets(summary, "table4") for split in ("train", "valid")
    }
    return Table(
        f"**Table 4.** HOMO-LUMO gap, MAE in eV. {_QUOTED} PCQM4Mv2-sample is a small, biased part of another "
        "version of the data, given to a small model: its scores do not compare with the paper's.",
        _cells(summary, "table4", columns, ["det"]),
    )


def table5(summary: pd.DataFrame) -> Table:
    columns = {f"{dataset} test MAE": (dataset, "mae", "test") for dataset in _datasets(summary, "table5")}
    return Table(
        f"**Table 5.** {_QUOTED} Our structural-only model is Graphormer at the same size and budget. DET+ adds "
        "random-walk encodings. Brackets give a 95% bootstrap interval over test molecules.",
        _cells(summary, "table5", columns, ["structural", "det", "det+"]),
    )


def paired_differences(records: list[Record]) -> Table:
    pooled, rows = arms(records), []
    for arm, runs in pooled.items():
        rivals = {m: pooled[arm._replace(model=m)] for m in BASELINES if arm._replace(model=m) in pooled}
        if arm.model != "det" or not rivals:
            continue
        valid = {model: _accuracy(rival, "valid").mean() for model, rival in rivals.items()}
        for model, rival in rivals.items():
            gaps = (_accuracy(runs, "test") - _accuracy(rival, "test")).dropna()
            low, high = student(gaps)
            name = NAMES[model] + " (best on validation)" * (model == max(valid, key=valid.__getitem__))
            rows.append(
                [arm.dataset, arm.profile, name, len(gaps), f"{gaps.mean():+.2f}", f"[{low:+.2f}, {high:+.2f}]"]
            )
    return Table(
        "**Table 3, paired.** DET's test accuracy less each rerun baseline's, split by split. The splits share nodes, "
        "so Student's interval is on the narrow side.",
        pd.DataFrame(rows, columns=["Dataset", "Profile", "Baseline", "Splits", "Difference", "95% interval"]),
    )


def _accuracy(runs: list[Record], split: str) -> pd.Series:
    return pd.Series({run["settings"]["seed"]: run["metrics"][split]["accuracy"] for run in runs})


def _datasets(summary: pd.DataFrame, artifact: str) -> list[str]:
    """The paper's datasets, then any others that have run."""
    return list(
        dict.fromkeys(d for table in (quoted(), summary) for d in table["dataset"][table["artifact"] == artifact])
    )


def _cells(
    summary: pd.DataFrame, artifact: str, columns: dict[str, tuple[str, str, str]], models: Sequence[str]
) -> pd.DataFrame:
    """`columns` maps a heading to its dataset, metric and split. A profile that has run nothing gets one row."""
    paper, rows = quoted(), []
    for name, printed in paper[paper["artifact"] == artifact].groupby("name", sort=False):
        cells = {(r.dataset, r.metric, r.split): _printed(r.paper, r.paper_std) for r in printed.itertuples()}
        rows.append([name, "paper", *(cells.get(key, "-") for key in columns.values())])
    ours = summary[summary["dataset"].isin([key[0] for key in columns.values()]) & (summary["schedule"] == "full")]
    for profile in ["demo"] if "demo" in set(summary["profile"]) else ["cpu", "gpu"]:
        measured = ours[ours["profile"] == profile]
        for model in dict.fromkeys([*models, *measured["model"]]) if len(measured) else ["det"]:
            cells = {(r.dataset, r.metric, r.split): _measured(r) for r in measured.itertuples() if r.model == model}
            rows.append(
                [NAMES.get(model, model), f"ours, {profile}", *(cells.get(key, NOT_RUN) for key in columns.values())]
            )
    return pd.DataFrame(rows, columns=["Model", "Source", *columns])


def _printed(value: str, std: str) -> str:
    return ("0" * value.startswith(".")) + value + (f" ± {std}" if std else "")


def _measured(row: Any) -> str:
    value, std, low, high = (
        format(x, _FORMATS.get(row.metric, ".3f")) for x in (row.value, row.std, row.ci_low, row.ci_high)
    )
    if row.metric == "accuracy" and row.runs > 1:
        return f"{value} ± {std} ({row.runs})"
    return f"{value} [{low}, {high}]" if row.metric in ("mrr", "mae") and pd.notna(row.ci_low) else value
