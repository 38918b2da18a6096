"""95% intervals for a record's metrics."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from det.core.records import Record

_RESAMPLES = 1000


def bootstrap(values: np.ndarray) -> tuple[float, float]:
    """The percentile interval of the mean of independent `values`."""
    random = np.random.default_rng(0)
    low, high = np.percentile([random.choice(values, len(values)).mean() for _ in range(_RESAMPLES)], [2.5, 97.5])
    return low, high


def student(values: ArrayLike) -> tuple[float, float]:
    """Student's interval of the mean of a few `values`. One value has none."""
    sample = np.asarray(values)
    if len(sample) < 2:
        return np.nan, np.nan
    reach = stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample)
    return sample.mean() - reach, sample.mean() + reach


def interval(runs: list[Record], split: str, metric: str) -> tuple[float, float]:
    """Over splits for accuracy. Otherwise over held-out triples or molecules, each averaged over the seeds."""
    if metric == "accuracy":
        return student([run["metrics"][split][metric] for run in runs])
    if metric != "mae":
        return bootstrap(np.mean([_per_triple(run["ranks"][split], metric) for run in runs], 0))
    if split not in runs[0]["errors"]:
        return np.nan, np.nan
    return bootstrap(np.mean([run["errors"][split] for run in runs], 0))


def _per_triple(by_relation: Record, metric: str) -> np.ndarray:
    """A triple's two queries are far from independent, so they are resampled together."""
    ranks = np.concatenate([[sides["tail"], sides["head"]] for sides in by_relation.values()], 1)
    values = 1 / ranks if metric == "mrr" else ranks if metric == "mr" else ranks <= int(metric.removeprefix("hits@"))
    return np.asarray(values.mean(0))
