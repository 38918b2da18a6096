"""The report's figures, in one colour-blind-safe theme."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from det.core.records import Record
from det.report.paper import quoted
from det.report.summary import arms
from det.report.tables import BASELINES, NAMES

_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]  # Okabe and Ito's
_PAPER = {"color": "0.3", "linestyle": "--", "linewidth": 1}


def learning_curves(records: list[Record]) -> Figure:
    """Validation score against training time, for the first seed of each full run on a KG or on molecules."""
    shown = {arm: runs for arm, runs in arms(records).items() if arm.task != "node" and arm.schedule == "full"}
    figure, panels = _panels([arm.dataset for arm in sorted(shown, key=lambda arm: arm.task != "kg")])
    for arm, runs in shown.items():
        axes, metric = panels[arm.dataset], "mrr" if arm.task == "kg" else "mae"
        curve = pd.DataFrame(runs[0]["curve"]).dropna()
        axes.plot(curve["seconds"] / 60, curve[metric], ".-", label=f"{NAMES.get(arm.model, arm.model)}, {arm.profile}")
        axes.set(xlabel="Training time (minutes)", ylabel=f"Validation {metric.upper()}")
    for dataset, axes in panels.items():
        _mark_paper(axes, dataset, ["mrr", "mae"])
        axes.legend(frameon=False)
    return figure


def split_spread(records: list[Record]) -> Figure:
    """Each split's test accuracy, for DET and the rerun baselines, against the paper's figure for DET."""
    models = [*BASELINES, "det"]
    shown = {
        a: runs for a, runs in arms(records).items() if a.task == "node" and a.schedule == "full" and a.model in models
    }
    figure, panels = _panels([arm.dataset for arm in shown])
    for dataset, axes in panels.items():
        profile = max(arm.profile for arm in shown if arm.dataset == dataset)  # gpu over cpu
        for arm, runs in shown.items():
            if (arm.dataset, arm.profile) == (dataset, profile):
                place, accuracy = models.index(arm.model), [run["metrics"]["test"]["accuracy"] for run in runs]
                spread = [place + 0.4 * ((i + 0.5) / len(runs) - 0.5) for i in range(len(runs))]
                axes.plot(spread, accuracy, "o", markersize=4, color=_COLOURS[0 if arm.model == "det" else 5])
        axes.set_xticks(range(len(models)), [NAMES[model] for model in models])
        axes.set(xlim=(-0.5, len(models) - 0.5), xlabel=f"Model ({profile} profile)", ylabel="Test accuracy (%)")
        axes.yaxis.set_major_formatter(FormatStrFormatter("%.1f"))
        if _mark_paper(axes, dataset, ["accuracy"]):
            axes.margins(y=0.25)
            axes.legend(frameon=False, loc="upper left")
    return figure


def save(figure: Figure, stem: Path) -> Path:
    """Write a PNG and a PDF, whose bytes depend on the picture alone. Return the PNG's path."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    figure.savefig(stem.with_suffix(".png"), dpi=150)
    return stem.with_suffix(".png")


def _panels(datasets: list[str]) -> tuple[Figure, dict[str, Axes]]:
    datasets = list(dict.fromkeys(datasets))
    rows = max(1, -(-len(datasets) // 3))
    columns = max(1, -(-len(datasets) // rows))
    figure, panels = Figure(figsize=(3.6 * columns, 3 * rows), layout="constrained"), {}
    for number, dataset in enumerate(datasets, 1):
        axes = panels[dataset] = figure.add_subplot(rows, columns, number)
        axes.set_title(dataset, parse_math=False)
        axes.set_prop_cycle(color=_COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _mark_paper(axes: Axes, dataset: str, metrics: list[str]) -> bool:
    paper = quoted()
    chosen = (paper["dataset"] == dataset) & (paper["model"] == "det") & (paper["split"] == "test")
    values = paper["paper"][chosen & paper["metric"].isin(metrics)]
    for value in values:
        axes.axhline(float(value), label="Paper's DET, test (quoted)", **_PAPER)  # type: ignore[arg-type]
    return len(values) > 0
