"""Figures 5 and 6, and the chart of Table 7."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from det.core.records import Record
from det.report import theme
from det.report.analyses import by_relation
from det.report.cost import overhead, run_seconds
from det.report.intervals import Estimate, estimate
from det.report.paper import datasets
from det.report.pooling import OPERATORS, arms, comparisons, studies
from det.report.saving import NAMES

_MOST = 12  # relations in a chart


def figure5(records: list[Record]) -> Figure:
    """Training time with and without the semantic encoder."""
    measured = studies(records, "timing")
    figure, panels = theme.panels([*datasets("table6"), *measured], height=2.2)
    for dataset, axes in panels.items():
        if dataset not in measured:
            theme.mark_not_run(axes)
            continue
        record = measured[dataset]
        structural, det = (run_seconds(record, model).mean() for model in ("structural", "det"))
        axes.bar([NAMES["structural"], "DET"], [structural["steps"], det["steps"]], color=theme.BLUE, label="Steps")
        search = axes.bar("DET", det["search"], bottom=det["steps"], color=theme.ORANGE, label="Semantic search")
        axes.bar_label(search, [f"{overhead(record).value:.2f} times"])
        axes.set(ylabel=f"Seconds ({record['profile']} profile)", ylim=(0, 1.2 * max(det.sum(), structural.sum())))
    theme.legend(figure)
    return figure


def figure6(records: list[Record]) -> Figure:
    """The four operators, on FB15k-237 or else on a KG that has all four."""
    kgs = {d: found for d, found in comparisons(arms(records), OPERATORS).items() if found.arm.task == "kg"}
    found = kgs.get("FB15k-237", next(iter(kgs.values()), None))
    figure, panels = theme.panels(["During training", "At the end"], height=3.2)
    curves, scores = panels.values()
    figure.suptitle(theme.plain(f"{found.arm.dataset} ({found.arm.budget})" if found else "FB15k-237"))
    if found is None:
        theme.mark_not_run(curves)
        theme.mark_not_run(scores)
        return figure
    for place, (model, marker, colour) in enumerate(zip(OPERATORS, "os^D", theme.COLOURS, strict=False)):
        curve = pd.concat(pd.DataFrame(run["curve"]) for run in found.runs[model]).dropna().groupby("epoch")["mrr"]
        curves.plot(curve.mean(), marker=marker, markersize=4, color=colour, label=NAMES[model])
        _intervals(scores, [place], [estimate(found.runs[model], "test", "mrr")], marker=marker, color=colour)
    curves.set(xlabel="Epoch", ylabel="Validation MRR")
    curves.xaxis.set_major_locator(MaxNLocator(integer=True))
    scores.set_yticks(range(len(OPERATORS)), [NAMES[model] for model in OPERATORS])
    scores.set(xlabel="Test MRR, with 95% interval", ylim=(len(OPERATORS) - 0.5, -0.5))
    theme.legend(figure)
    return figure


def relation_chart(records: list[Record]) -> Figure:
    """Table 7, for the most frequent relations."""
    found, rows = by_relation(records)
    figure, panels = theme.panels(["Validation MRR", "Gain from the semantic encoder"], height=4.4)
    scores, gains = panels.values()
    figure.suptitle(theme.plain(f"{found.arm.dataset} ({found.arm.budget})" if found else "WN18RR"))
    if found is None:
        theme.mark_not_run(scores)
        theme.mark_not_run(gains)
        return figure
    rows = rows.head(_MOST)
    places = np.arange(len(rows))
    _intervals(scores, places - 0.17, rows["structural"], marker="s", color=theme.ORANGE, label=NAMES["structural"])
    _intervals(scores, places + 0.17, rows["det"], marker="o", color=theme.BLUE, label="DET")
    _intervals(gains, places, rows["gain"], marker="D", color=theme.GREEN, label="Our gain")
    paper = pd.to_numeric(rows["paper det"]) - pd.to_numeric(rows["paper structural"])
    if paper.notna().any():
        gains.plot(paper, places, "x", color=theme.GREY, label="Paper's gain (quoted)")
    gains.axvline(0, color=theme.GREY, linewidth=0.6)
    scores.set_yticks(places, [theme.plain(f"{r} ({n})") for r, n in zip(rows["relation"], rows["count"], strict=True)])
    gains.set_yticks(places, [])
    scores.set(ylabel="Relation (validation triples)")
    for axes, label in ((scores, "MRR"), (gains, "Gain in MRR")):
        axes.set(xlabel=f"{label}, with 95% interval", ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="y", color="0.92")
    theme.legend(figure)
    return figure


def _intervals(axes: Axes, places: Iterable[float], estimates: Iterable[Estimate], **style: Any) -> None:
    value, low, high = np.array(list(estimates)).T
    axes.errorbar(value, list(places), xerr=np.abs([value - low, high - value]), linestyle="", markersize=4, **style)
