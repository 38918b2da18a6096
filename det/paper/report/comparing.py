"""`det.compare`: whether one group of runs is better than another, seed by seed."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from det.errors import DetError
from det.paper.report import theme
from det.paper.report.intervals import sign, student
from det.paper.report.saving import METRICS, Table
from det.store.runs import Run


class Comparison(pd.DataFrame):
    """A row for each model: its mean `score`, and its paired `gain` with the 95% interval from `low` to `high`."""

    def figure(self) -> Figure:
        figure, panels = theme.panels([""], across=1, height=1 + 0.35 * len(self))
        rows = self.drop(self.attrs["against"]).rename(columns={"gain": "value"})
        theme.forest(panels[""], rows, rows.index)
        panels[""].set(xlabel=theme.plain(self.attrs["title"]))
        return figure

    def latex(self) -> str:
        """A tabular that needs booktabs."""
        return Table("", "", pd.DataFrame(self).map("{:.3g}".format).replace("nan", "-").reset_index()).latex()


def compare(runs: Mapping[str, Sequence[Run[Any]]], against: str | None = None, split: str = "valid") -> Comparison:
    """How much better each model is than `against`, which is by default the last. An interval takes three seeds."""
    against = list(runs)[-1] if against is None else against
    if against not in runs:
        raise DetError(f"'against' must be one of {', '.join(runs)}")
    by_seed = {name: {run.task.config.seed: run for run in group} for name, group in runs.items()}
    for name, own in by_seed.items():
        if not own or own.keys() != by_seed[against].keys() or len(own) != len(runs[name]):
            raise DetError(f"'{name}' and '{against}' need one run each of the same seeds")
        if any(run.info["counts"] != by_seed[against][seed].info["counts"] for seed, run in own.items()):
            raise DetError(f"'{name}' and '{against}' were trained on different data")
    metric = runs[against][0].task.metric
    scores = pd.DataFrame({n: {s: run.evaluate(split)[metric] for s, run in own.items()} for n, own in by_seed.items()})
    gains = {name: student(sign(metric) * (scores[name] - scores[against])) for name in runs if name != against}
    table = pd.DataFrame(gains, ["gain", "low", "high"]).T.reindex(scores.columns)
    result = Comparison(pd.concat([scores.mean().rename("score"), table], axis=1).assign(seeds=len(scores)))
    result.index.name = "model"
    result.attrs = {"against": against, "title": f"Gain in {METRICS[metric]} over {against} ({split})"}
    return result
