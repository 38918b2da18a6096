"""Pooling records by their labels, and choosing the runs that may be compared."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from det.arms import ARMS, CONTROL, FETCHING, TASKS, arm_of
from det.core.records import Record, stored_settings

OPERATORS = ("det", *(label for label, arm in ARMS.items() if arm.artifact == "figure6"))
# The cells that the paper fills in Table 6, and the control.
ABLATIONS = {
    task: (*(label for label, arm in ARMS.items() if task in arm.ablates), *[CONTROL] * (task in FETCHING))
    for task in TASKS
}
_INCIDENTAL = {"seed", "device", "compile", "validate_every"}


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
    """Pool the training runs that differ in their seed alone. The control becomes an arm of its own.

    A record that departs from the arm that it would be compared with gets a label of its own, such as `det (lr=0.1)`.
    """
    groups = defaultdict(list)
    for record in sorted((r for r in records if "runs" in r), key=lambda r: (len(r["name"]), r["name"])):
        groups[record["task"], record["dataset"], record["profile"], record["schedule"]].append(record)
    pooled: Arms = defaultdict(list)
    for (task, dataset, profile, schedule), group in groups.items():
        for record in group:
            arm, changes = Arm(task, dataset, record["model"], profile, schedule), _changes(record, group)
            if changes:
                arm = arm._replace(model=f"{arm.model} ({changes})")
            if _seeds(pooled.get(arm, [])) & _seeds(record["runs"]):  # a seed is never counted twice
                arm = arm._replace(model=f"{record['model']} ({record['name']})")
            pooled[arm] += record["runs"]
            if arm.model == "det" and "control" in record["runs"][0]:
                pooled[arm._replace(model=CONTROL)] += [run | run["control"] for run in record["runs"]]
    return dict(pooled)


def _changes(record: Record, group: list[Record]) -> str:
    """How `record` departs from the main record of its model or, if it is an ablation, of the model that it ablates."""
    arm, models = arm_of(record["model"]), [other["model"] for other in group]
    model = arm.against if arm.artifact in ("table6", "figure6") and arm.against in models else record["model"]
    # The main record is the one that most others agree with. Failing that, it has the shortest name.
    main = max(
        (other for other in group if other["model"] == model),
        key=lambda candidate: sum(not _differing(other, candidate) for other in group if other["model"] != model),
    )
    return ", ".join(f"{key}={value}" for key, value in _differing(record, main).items())


def _differing(record: Record, main: Record) -> Record:
    """Leaves out the arm's own switches, what was tuned for each arm, and a setting that either record predates."""
    settings, others = (stored_settings(each["runs"][0]) for each in (record, main))
    tuned = {key for each in (record, main) for trial in each.get("trials", []) for key in trial["settings"]}
    free = _INCIDENTAL | tuned | set(arm_of(record["model"]).settings or ())
    return {key: value for key, value in settings.items() if key not in free and others.get(key, value) != value}


def _seeds(runs: list[Record]) -> set[int]:
    return {run["settings"]["seed"] for run in runs}


def comparisons(pooled: Arms, models: Sequence[str]) -> dict[str, Comparison]:
    """For each dataset, the largest profile and schedule that has DET and all of `models`."""
    return {
        arm.dataset: Comparison(arm, {model: pooled[arm._replace(model=model)] for model in ("det", *models)})
        for arm in sorted(pooled, key=lambda arm: (arm.dataset, size(arm._asdict())))
        if arm.model == "det" and all(arm._replace(model=model) in pooled for model in models)
    }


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
