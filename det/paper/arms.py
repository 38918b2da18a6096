"""The one table of arms. An arm is a model that the study trains: DET, DET with a part changed, or a baseline.

The pipeline takes an arm's settings from here, a record its label, and the report its name and what to compare it with.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from det.errors import DetError
from det.tasks import TASKS

FETCHING = ("kg", "node")  # nothing is fetched on molecules
CONTROL = "det-random-neighbors"


class Arm(NamedTuple):
    name: str  # in tables and figures
    settings: Mapping[str, Any] | None  # what it changes; None if no setting stands for it
    tasks: tuple[str, ...] = TASKS  # in which those settings mean this arm
    artifact: str = "table6"  # the table or figure that shows it
    against: str = "det"  # the arm that it is compared with
    ablates: tuple[str, ...] = ()  # the tasks for which the paper's Table 6 has it


ARMS = {
    "det": Arm("DET", {}, ablates=TASKS),
    "structural": Arm("Structural only", {"semantic": False}, ablates=TASKS),
    "dual-no-fetch": Arm("No fetching loss", {"fetch_weight": 0}, FETCHING, ablates=FETCHING),
    "semantic": Arm("Semantic only", {"structural": False}, FETCHING, ablates=("node",)),
    "semantic-no-fetch": Arm(
        "Semantic only, no fetching loss", {"structural": False, "fetch_weight": 0}, ablates=("node", "graph")
    ),
    # With no edges to answer from, a hidden source would leave its query nothing.
    "no-neighbors": Arm("No neighbours", {"semantic": False, "neighbors": 0, "source_dropout": 0}, ("kg",)),
    "no-structure": Arm(
        "No edges at all", {"structural": False, "fetch_weight": 0, "hops": 0, "edges": False}, ("node",)
    ),
    CONTROL: Arm("Random semantic neighbours", None, FETCHING),  # the trained DET, scored again
    "true-relatives": Arm("The true relatives", None, FETCHING, "planted"),
    "det-live": Arm("DET, encoding its neighbours anew", None, ("kg",), "figure5"),  # which is only timed
    "det-infonce": Arm("InfoNCE", {"operator": "infonce"}, artifact="figure6"),
    "det-l1": Arm("L1", {"operator": "l1"}, artifact="figure6"),
    "det-l2": Arm("L2", {"operator": "l2"}, artifact="figure6"),
    "gcn": Arm("GCN", {"model": "gcn"}, ("node",), "table3"),
    "graphsage": Arm("GraphSAGE", {"model": "graphsage"}, ("node",), "table3"),
    "gat": Arm("GAT", {"model": "gat"}, ("node",), "table3"),
    # These go beyond the paper.
    "det-text": Arm("DET, fetching by text", {"model": "det-text"}, ("kg",), against="structural"),
    "det+": Arm("DET+", {"model": "det+"}, ("kg",), "table2"),  # on molecules, `walks` or `bond_layers` make it
    "det+text": Arm("DET+ with texts", {"model": "det+text"}, ("kg",), "table2"),
    "det+inductive": Arm("DET+ inductive", {"model": "det+inductive"}, ("kg",), "inductive"),
}
BASELINES = tuple(label for label, arm in ARMS.items() if arm.artifact == "table3")


def arm_of(label: str) -> Arm:
    """The row of `label`. An operator needs none, nor a rule that fetches, nor a mix such as `structural+`."""
    if label in ARMS:
        return ARMS[label]
    if (rule := label.removeprefix("det-by-")) != label and " (" not in rule:
        return Arm(f"Fetching by {rule}", {"fetch": rule, "fetch_weight": 0}, FETCHING)
    if (operator := label.removeprefix("det-")) != label and operator.isidentifier():
        return Arm(operator, {"operator": operator}, artifact="figure6")
    return Arm(label, None, artifact="other")


def settings_of(label: str, task: str) -> dict[str, Any]:
    """What an entry with `arm: label` lays over its settings."""
    arm = arm_of(label)
    if arm.settings is None or task not in arm.tasks:
        known = ", ".join(name for name, arm in ARMS.items() if arm.settings is not None and task in arm.tasks)
        raise DetError(f"the {task} task has no arm '{label}': choose from {known}")
    return {key: value for key, value in arm.settings.items() if task in FETCHING or key != "fetch_weight"}


def label_of(run: Mapping[str, Any]) -> str:
    """A run's label follows from its settings, so that none is mislabelled: the arm that matches most of them."""
    task, model, settings = run["task"], run["model"], run["settings"]
    if model != "det" and (task, model) != ("graph", "det+"):
        return str(model)
    rows = (label for label, arm in ARMS.items() if arm.settings is not None and task in arm.tasks)
    switches = {label: settings_of(label, task) for label in rows if ARMS[label].artifact != "figure6"}
    matching = (label for label, own in switches.items() if all(settings.get(k) == v for k, v in own.items()))
    label = max(matching, key=lambda label: len(switches[label]))
    if settings["semantic"] and settings["operator"] != "det":
        label += f"-{settings['operator']}"
    return label + str(model).removeprefix("det")
