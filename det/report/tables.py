"""Tables 2 to 5: the paper's printed rows, and ours below them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from det.arms import BASELINES
from det.core.records import Record
from det.report.intervals import Estimate, estimate, gain
from det.report.paper import datasets, quoted
from det.report.pooling import CONTROL, Comparison, arms, comparisons
from det.report.saving import METRICS, NAMES, NOT_RUN, Table, digits

_QUOTED = "Rows from the paper are quoted, not measured here."


def table2(summary: pd.DataFrame) -> Table:
    metrics = "mrr", "mr", "hits@1", "hits@10"
    columns = {f"{d} {METRICS[m]}": (d, m, "test") for d in _datasets(summary, "table2") for m in metrics}
    return Table(
        "Table 2",
        f"Filtered test ranks. {_QUOTED} DET+ adds evidence from paths. Brackets give a 95% bootstrap interval over "
        "test triples, which leaves out the spread over seeds. summary.csv has the number of runs.",
        _cells(summary, "table2", columns, ["det", CONTROL, "det+"]),
    )


def table3(summary: pd.DataFrame) -> Table:
    columns = {dataset: (dataset, "accuracy", "test") for dataset in _datasets(summary, "table3")}
    return Table(
        "Table 3",
        f"Test accuracy in percent. {_QUOTED} The paper does not state its split. Ours are the mean and "
        "standard deviation over (n) seeded 60/20/20 splits, so compare our rows with each other.",
        _cells(summary, "table3", columns, [*BASELINES, "det", CONTROL]),
    )


def table4(summary: pd.DataFrame) -> Table:
    columns = {
        f"{d} {split} MAE": (d, "mae", split) for d in _datasets(summary, "table4") for split in ("train", "valid")
    }
    return Table(
        "Table 4",
        f"HOMO-LUMO gap, MAE in eV. {_QUOTED} PCQM4Mv2-sample is a small, biased part of another "
        "version of the data, given to a small model: its scores do not compare with the paper's.",
        _cells(summary, "table4", columns, ["det"]),
    )


def table5(summary: pd.DataFrame) -> Table:
    columns = {f"{dataset} test MAE": (dataset, "mae", "test") for dataset in _datasets(summary, "table5")}
    return Table(
        "Table 5",
        f"{_QUOTED} Our structural-only model is Graphormer at the same size and budget. DET+ adds "
        "counts of walks and sums over bonds. Brackets give a 95% bootstrap interval over test molecules.",
        _cells(summary, "table5", columns, ["structural", "det", "det+"]),
    )


def paired_differences(records: list[Record]) -> Table:
    rows = []
    for dataset, found in comparisons(arms(records), BASELINES).items():
        for model in BASELINES:
            name = NAMES[model] + " (best on validation)" * (model == best_baseline(found))
            difference = gain(found.runs["det"], found.runs[model], "test", "accuracy")
            rows.append([dataset, found.arm.profile, name, f"{difference:+.2f}"])
    return Table(
        "Table 3, paired",
        "DET's test accuracy less each rerun baseline's, split by split, with Student's 95% interval. The splits "
        "share nodes, so that interval is on the narrow side.",
        pd.DataFrame(rows, columns=["Dataset", "Profile", "Baseline", "Difference"]),
    )


def best_baseline(found: Comparison) -> str:
    return max(BASELINES, key=lambda model: estimate(found.runs[model], "valid", "accuracy").value)


def _datasets(summary: pd.DataFrame, artifact: str) -> list[str]:
    """The paper's datasets, then any others that have run."""
    return list(dict.fromkeys([*datasets(artifact), *summary["dataset"][summary["artifact"] == artifact]]))


def _cells(
    summary: pd.DataFrame, artifact: str, columns: dict[str, tuple[str, str, str]], models: Sequence[str]
) -> pd.DataFrame:
    """`columns` maps a heading to its dataset, metric and split. A profile that has run nothing gets one row."""
    paper, rows = quoted(), []
    for name, printed in paper[paper["artifact"] == artifact].groupby("name", sort=False):
        cells = {(r.dataset, r.metric, r.split): _printed(r.paper, r.paper_std) for r in printed.itertuples()}
        rows.append([name, "paper", *(cells.get(key, "-") for key in columns.values())])
    ours = summary[summary["dataset"].isin([key[0] for key in columns.values()]) & (summary["schedule"] == "full")]
    ours = ours[(ours["artifact"] == artifact) | (ours["model"] == CONTROL)]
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
    spec = digits(row.metric)
    if row.metric == "accuracy" and row.runs > 1:
        return f"{row.value:{spec}} ± {row.std:{spec}} ({row.runs})"
    return format(Estimate(row.value, row.ci_low, row.ci_high) if row.metric in ("mrr", "mae") else row.value, spec)
