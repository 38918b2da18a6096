"""Figures of the headline runs."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from det.arms import BASELINES
from det.core.records import Record
from det.report import theme
from det.report.paper import quoted
from det.report.pooling import CONTROL, arms
from det.report.saving import NAMES


def learning_curves(records: list[Record]) -> Figure:
    """Validation score against training time, for the first seed of each full run on a KG or on molecules."""
    shown = {arm: runs for arm, runs in arms(records).items() if arm.task != "node" and arm.schedule == "full"}
    shown = {arm: runs for arm, runs in shown.items() if arm.model != CONTROL}
    figure, panels = theme.panels([arm.dataset for arm in sorted(shown, key=lambda arm: arm.task != "kg")])
    colours: dict[str, str] = {}
    for arm, runs in shown.items():
        axes, metric = panels[arm.dataset], "mrr" if arm.task == "kg" else "mae"
        curve = pd.DataFrame(runs[0]["curve"]).dropna()
        label = f"{NAMES.get(arm.model, arm.model)}, {arm.profile}"
        colour = colours.setdefault(label, theme.COLOURS[len(colours) % len(theme.COLOURS)])
        axes.plot(curve["seconds"] / 60, curve[metric], ".-", color=colour, label=label)
        axes.set(xlabel="Training time (minutes)", ylabel=f"Validation {metric.upper()}")
    for dataset, axes in panels.items():
        _mark_paper(axes, dataset, ["mrr", "mae"])
    theme.legend(figure)
    return figure


def split_spread(records: list[Record]) -> Figure:
    """Each split's test accuracy, for DET and the rerun baselines, against the paper's figure for DET."""
    models = [*BASELINES, "det"]
    shown = {
        a: runs for a, runs in arms(records).items() if a.task == "node" and a.schedule == "full" and a.model in models
    }
    figure, panels = theme.panels([arm.dataset for arm in shown])
    for dataset, axes in panels.items():
        profile = max(arm.profile for arm in shown if arm.dataset == dataset)  # gpu over cpu
        for arm, runs in shown.items():
            if (arm.dataset, arm.profile) == (dataset, profile):
                place, accuracy = models.index(arm.model), [run["metrics"]["test"]["accuracy"] for run in runs]
                spread = [place + 0.4 * ((i + 0.5) / len(runs) - 0.5) for i in range(len(runs))]
                axes.plot(spread, accuracy, "o", markersize=4, color=theme.BLUE if arm.model == "det" else theme.SKY)
        axes.set_xticks(range(len(models)), [NAMES[model] for model in models], rotation=30, ha="right")
        axes.set(xlim=(-0.5, len(models) - 0.5), xlabel=f"Model ({profile} profile)", ylabel="Test accuracy (%)")
        _mark_paper(axes, dataset, ["accuracy"])
    theme.legend(figure)
    return figure


def _mark_paper(axes: Axes, dataset: str, metrics: list[str]) -> None:
    paper = quoted().query("artifact != 'table6'")  # whose full model differs from Table 3's
    chosen = (paper["dataset"] == dataset) & (paper["model"] == "det") & (paper["split"] == "test")
    values = paper["paper"][chosen & paper["metric"].isin(metrics)]
    for value in values:
        axes.axhline(float(value), label="Paper's DET, test (quoted)", color=theme.GREY, linestyle="--", linewidth=1)
