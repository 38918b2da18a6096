"""The rule that turns an interval into a verdict."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from det.paper.arms import arm_of
from det.paper.report.intervals import SEEDS, Estimate, over_seeds, paired, sign
from det.paper.report.paper import printed_gain
from det.paper.report.saving import METRICS, NOT_RUN, figures, listed

YES, NO, UNSURE, MIXED = "reproduced", "not reproduced", "inconclusive", "mixed"
INCOMPARABLE = "not comparable"
SMALL_COST = 1.25
FORMS = {"det": "", "det-live": " in the live form"}  # of DET, as words after a dataset
RULE = f"""Each dataset gets its own verdict, from a 95% interval over seeds (Student's; on nodes a seed also draws \
the split). With fewer than {SEEDS} seeds there is no interval, and the verdict is *{UNSURE}*. A comparison is paired \
by seed, and comes from the largest budget that has both arms.

- A **gain** is *{YES}* if its interval lies above zero. Failing that, it is *{NO}* if the interval stops short of the \
paper's gain, or of zero where the paper prints none.
- A **score** is *{YES}* if its whole interval is at least as good as the paper's figure, and *{NO}* if it is all worse.
- A score on **nodes** is *{INCOMPARABLE}*: the paper does not state its splits, and our baselines differ from its too.
- The **cost** is *{YES}* if the interval of the ratio lies below {SMALL_COST}, which we take for "small", and *{NO}* \
if it lies above. Its interval is over timed rounds.
- All else is *{UNSURE}*.

A claim that is {YES} on one dataset and {NO} on another is *{MIXED}*. Otherwise it takes a verdict that at \
least half of its tests have, and failing that it is *{UNSURE}*."""


def gain_verdict(ours: Estimate, paper: float) -> str:
    return YES if ours.low > 0 else NO if ours.high < np.nan_to_num(paper) else UNSURE


def score_verdict(ours: Estimate, paper: float, metric: str) -> str:
    if metric == "accuracy":
        return INCOMPARABLE
    margins = sign(metric) * (np.array([ours.low, ours.high]) - paper)
    return YES if (margins >= 0).all() else NO if (margins < 0).all() else UNSURE


def cost_verdict(ours: Estimate) -> str:
    return YES if ours.high < SMALL_COST else NO if ours.low > SMALL_COST else UNSURE


def overall(verdicts: Iterable[str]) -> str:
    run = [verdict for verdict in verdicts if verdict != NOT_RUN]
    if not run:
        return NOT_RUN
    if {YES, NO} <= set(run):
        return MIXED
    return next((verdict for verdict in (YES, NO, INCOMPARABLE) if 2 * run.count(verdict) >= len(run)), UNSURE)


def judge(scores: pd.DataFrame, model: str, against: str, artifact: str) -> pd.DataFrame:
    """The gain of `model` over `against` by dataset and metric, with the paper's in `artifact` and a verdict."""
    gains = over_seeds(paired(scores, model, against), "gain", ["dataset", "metric", "model", "against", "budget"])
    gains["paper"] = [printed_gain(artifact, row.dataset, model, against, row.metric) for row in gains.itertuples()]
    return gains.assign(verdict=list(map(gain_verdict, gains["estimate"], gains["paper"])))


def as_text(judged: pd.DataFrame) -> pd.DataFrame:
    """The cells of a table of gains."""
    columns = {
        "Dataset": list(judged["dataset"]),
        "Against": [arm_of(label).name for label in judged["against"]],
        "Metric": [METRICS[metric.partition("/")[0]] for metric in judged["metric"]],
        "DET's gain": figures(judged, "estimate", signed=True),
        "Paper's gain": figures(judged, "paper", signed=True),
    }
    return pd.DataFrame(
        columns | {"Seeds": [*judged["seeds"]], "Budget": [*judged["budget"]], "Verdict": [*judged["verdict"]]}
    )


def in_words(places: Iterable[str], verdicts: Iterable[str]) -> str:
    """Such as: reproduced on A and B; inconclusive on C."""
    pairs = list(zip(places, verdicts, strict=True))
    groups = {
        kind: [place for place, verdict in pairs if verdict == kind]
        for kind in (YES, NO, UNSURE, INCOMPARABLE, NOT_RUN)
    }
    return "; ".join(f"{kind} on {listed(names)}" for kind, names in groups.items() if names) or NOT_RUN


def cost_ratios(timings: pd.DataFrame) -> pd.DataFrame:
    """Each form of DET's training time over the structural model's, as a geometric mean over the rounds, and a verdict.

    `place` names the dataset and, if it is the live one, the form.
    """
    rounds, is_base = ["dataset", "profile", "round"], timings["model"] == "structural"
    pairs = timings[~is_base].merge(timings[is_base], on=rounds, suffixes=("", "_base"))
    logs = pairs.assign(log=np.log((pairs["seconds"] / pairs["seconds_base"]).astype(float)))
    ratios = over_seeds(logs, "log", ["dataset", "profile", "model"])
    ratios["place"] = [row.dataset + FORMS[row.model] for row in ratios.itertuples()]
    ratios[list(Estimate._fields)] = np.exp(ratios[list(Estimate._fields)].astype(float))
    ratios["estimate"] = list(map(Estimate, ratios["value"], ratios["low"], ratios["high"]))
    return ratios.assign(metric="ratio", verdict=list(map(cost_verdict, ratios["estimate"])))
