"""Pooling records by their labels, so that only runs which differ in their seed alone are averaged."""

from collections import defaultdict
from typing import NamedTuple

from det.paper.arms import CONTROL, arm_of
from det.store.records import Record

INCIDENTAL = {"seed", "device", "compile", "validate_every", "checkpoint_seconds", "evidence", "refit"}
_FETCHING = {"fetch_weight", "fetch", "hide_fetched", "semantic_neighbors"}  # nothing to a structural model


class Labels(NamedTuple):
    task: str
    dataset: str
    model: str
    profile: str
    schedule: str


def pool(records: list[Record]) -> dict[Labels, list[Record]]:
    """The training runs of each arm. The control becomes an arm of its own.

    A record that departs from the arm that it would be compared with gets a label of its own, such as `det (lr=0.1)`.
    """
    groups = defaultdict(list)
    for record in sorted((r for r in records if "runs" in r), key=lambda r: (len(r["name"]), r["name"])):
        groups[record["task"], record["dataset"], record["profile"], record["schedule"]].append(record)
    pooled: dict[Labels, list[Record]] = defaultdict(list)
    for (task, dataset, profile, schedule), group in groups.items():
        for record in group:
            arm, changes = Labels(task, dataset, record["model"], profile, schedule), _changes(record, group)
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
    settings, others = (each["runs"][0]["settings"] for each in (record, main))
    tried = (record, main, record["runs"][0], main["runs"][0])
    tuned = {key for each in tried for trial in each.get("trials", []) for key in trial["settings"]}
    arm = arm_of(record["model"])
    free = INCIDENTAL | tuned | set(arm.settings or ()) | set(arm_of(arm.against).settings or ())
    free |= set() if settings.get("semantic", True) and others.get("semantic", True) else _FETCHING
    free |= {"expansion"} if record["model"] != main["model"] and _equally_large(record, main) else set()
    return {key: value for key, value in settings.items() if key not in free and others.get(key, value) != value}


def _equally_large(*records: Record) -> bool:
    """Two arms may differ in their feed-forward layers, in order to have as many parameters."""
    fewer, more = sorted(record["runs"][0]["parameters"] for record in records)
    return bool(more <= 1.01 * fewer)


def _seeds(runs: list[Record]) -> set[int]:
    return {run["settings"]["seed"] for run in runs}
