"""95% intervals for a score, and for the paired difference of two arms."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from det.paper.report.frames import largest

SEEDS = 3  # the fewest that give an interval, and so a verdict


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}}" + ("" if np.isnan(self.low) else f" [{self.low:{spec}}, {self.high:{spec}}]")


def student(values: ArrayLike) -> Estimate:
    """The mean of a few independent `values`, with Student's interval."""
    sample = np.asarray(values, dtype=float)
    reach = stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample) if len(sample) >= SEEDS else np.nan
    return Estimate(sample.mean(), sample.mean() - reach, sample.mean() + reach)


def bootstrap(values: np.ndarray) -> Estimate:
    """The mean of many independent `values`, with its percentile interval."""
    if len(values) < 2:  # which scipy refuses
        return Estimate(values.mean(), np.nan, np.nan)
    found = stats.bootstrap([values], np.mean, n_resamples=1000, batch=100, method="percentile", rng=0)
    return Estimate(values.mean(), *found.confidence_interval)


def sign(metric: str) -> int:
    """1 where more is better, and -1 where less is."""
    return -1 if metric in ("mr", "mae") else 1


def paired(scores: pd.DataFrame, model: str, against: str) -> pd.DataFrame:
    """By how much `model` is better than `against`, seed by seed, in each dataset's largest budget that has both."""
    keys = ["task", "dataset", "budget", "size", "split", "metric", "seed"]
    ours, theirs = (scores.loc[scores["model"] == label, [*keys, "value"]] for label in (model, against))
    both = largest(ours.merge(theirs, on=keys, suffixes=("", " against")))
    gain = (both["value"] - both["value against"]) * both["metric"].map(sign).astype(int)
    return both[keys].assign(model=model, against=against, gain=gain)


def over_seeds(table: pd.DataFrame, column: str, by: list[str]) -> pd.DataFrame:
    """For each group `by`: the number of `seeds`, and the `estimate` of `column` with its `value`, `low` and `high`."""
    groups = ((keys, student(group[column]), len(group)) for keys, group in table.groupby(by, sort=False))
    rows = [(*keys, seeds, estimate, *estimate) for keys, estimate, seeds in groups]
    return pd.DataFrame(rows, columns=[*by, "seeds", "estimate", *Estimate._fields]).astype(dict.fromkeys(by, str))
