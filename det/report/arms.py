"""Grouping records into arms, and choosing the arms that may be compared."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from det.core.errors import DetError
from det.core.records import Record

CONTROL = "det-random-neighbors"
BASELINES = ("gcn", "graphsage", "gat")
OPERATORS = ("det", "det-infonce", "det-l1", "det-l2")
# The cells that the paper fills in Table 6, and the control.
ABLATIONS = {
    "kg": ("det", "dual-no-fetch", "structural", CONTROL),
    "node": ("det", "dual-no-fetch", "structural", "semantic", "semantic-no-fetch", CONTROL),
    "graph": ("det", "structural", "semantic-no-fetch"),
}
_SWITCHES = {"structural", "semantic", "fetch_weight", "operator", "seed"}


class Arm(NamedTuple):
    """The labels of runs that differ in their seed alone."""

    task: str
    dataset: str
    model: str
    profile: str
    schedule: str

    @property
    def budget(self) -> str:
        return f"{self.profile}, {self.schedule}"


Arms = dict[Arm, list[Record]]


class Comparison(NamedTuple):
    """Arms of one dataset, profile and schedule. `arm` is DET's, and `runs` has each model's."""

    arm: Arm
    runs: dict[str, list[Record]]


def arms(records: list[Record]) -> Arms:
    """Pool the training runs that have the same labels. The control becomes an arm of its own."""
    pooled: Arms = defaultdict(list)
    for record in (record for record in records if "runs" in record):
        arm = Arm(*(record[label] for label in Arm._fields))
        pooled[arm] += record["runs"]
        if arm.model == "det" and "control" in record["runs"][0]:
            pooled[arm._replace(model=CONTROL)] += [run | run["control"] for run in record["runs"]]
    for arm, runs in pooled.items():
        if _differing(runs) - {"seed"} or len({run["settings"]["seed"] for run in runs}) < len(runs):
            raise DetError(f"records labelled {', '.join(arm)} must differ in their seeds, and in nothing else")
    return dict(pooled)


def comparisons(pooled: Arms, models: Sequence[str]) -> dict[str, Comparison]:
    """For each dataset, the largest profile and schedule that has DET and all of `models`."""
    found = {}
    for arm in sorted(pooled, key=lambda arm: (arm.dataset, size(arm._asdict()))):
        if arm.model == "det" and all(arm._replace(model=model) in pooled for model in models):
            runs = {model: pooled[arm._replace(model=model)] for model in ("det", *models)}
            ours = (group[0] for model, group in runs.items() if model not in BASELINES)  # those are tuned apart
            if unequal := _differing(ours) - _SWITCHES:
                raise DetError(f"the arms on {arm.dataset} ({arm.budget}) differ in the setting '{min(unequal)}'")
            found[arm.dataset] = Comparison(arm, runs)
    return found


def ablations(pooled: Arms) -> dict[str, Comparison]:
    """Table 6's columns."""
    return {
        dataset: found
        for task, models in ABLATIONS.items()
        for dataset, found in comparisons(pooled, models).items()
        if found.arm.task == task
    }


def studies(records: list[Record], task: str) -> dict[str, Record]:
    """For each dataset, the record of `task` from the largest profile."""
    return {record["dataset"]: record for record in sorted(records, key=size) if record["task"] == task}


def size(labels: Record) -> tuple[bool, bool, bool]:
    return labels["profile"] == "gpu", labels["profile"] == "cpu", labels.get("schedule") == "full"


def _differing(runs: Iterable[Record]) -> set[str]:
    first, *others = (run["settings"] for run in runs)
    return {key for other in others for key in first.keys() | other.keys() if first.get(key) != other.get(key)}
