"""95% intervals for a metric, and for the paired difference of two models in it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from det.core.records import Record

_RESAMPLES = 1000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}}" + ("" if np.isnan(self.low) else f" [{self.low:{spec}}, {self.high:{spec}}]")


def bootstrap(values: np.ndarray) -> Estimate:
    """The mean of independent `values`, with its percentile interval."""
    random = np.random.default_rng(0)
    low, high = np.percentile([random.choice(values, len(values)).mean() for _ in range(_RESAMPLES)], [2.5, 97.5])
    return Estimate(values.mean(), low, high)


def student(values: ArrayLike) -> Estimate:
    """The mean of a few `values`, with Student's interval. One value has none."""
    sample = np.asarray(values)
    reach = stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample) if len(sample) > 1 else np.nan
    return Estimate(sample.mean(), sample.mean() - reach, sample.mean() + reach)


def estimate(runs: list[Record], split: str, metric: str) -> Estimate:
    """Over splits for accuracy. Otherwise over held-out triples or molecules, each averaged over the seeds."""
    if metric == "mae" and split == "train":  # records keep no single errors of it
        return Estimate(np.mean([run["metrics"][split][metric] for run in runs]), np.nan, np.nan)
    return _mean(np.array([units(run, split, metric) for run in runs]), metric)


def gain(runs: list[Record], others: list[Record], split: str, metric: str) -> Estimate:
    """By how much `runs` are better than `others`, paired by seed and by triple or molecule."""
    by_seed = {run["settings"]["seed"]: run for run in others}
    pairs = [(run, by_seed[run["settings"]["seed"]]) for run in runs if run["settings"]["seed"] in by_seed]
    return _mean(sign(metric) * np.array([units(a, split, metric) - units(b, split, metric) for a, b in pairs]), metric)


def sign(metric: str) -> int:
    """1 where more is better, and -1 where less is."""
    return -1 if metric in ("mr", "mae") else 1


def units(run: Record, split: str, metric: str) -> np.ndarray:
    """The values whose mean is the metric, which may be `mrr/RELATION`."""
    if metric in ("accuracy", "mae"):
        return np.array(run["errors"][split] if metric == "mae" else [run["metrics"][split][metric]])
    metric, _, relation = metric.partition("/")
    groups = [run["ranks"][split][relation]] if relation else run["ranks"][split].values()
    ranks = np.concatenate([[sides["tail"], sides["head"]] for sides in groups], 1)
    values = 1 / ranks if metric == "mrr" else ranks if metric == "mr" else ranks <= int(metric.removeprefix("hits@"))
    return np.asarray(values.mean(0))  # a triple's two queries are far from independent, so they stay together


def _mean(values: np.ndarray, metric: str) -> Estimate:
    return student(values[:, 0]) if metric == "accuracy" else bootstrap(values.mean(0))
