"""Training a node classifier, and opening the result."""

from pathlib import Path
from typing import Any

from det.core.config import LEARNED
from det.core.fetching import fetch_by
from det.core.parallel import processes
from det.errors import DetError
from det.node.config import NodeConfig, defaults_for, rival_defaults
from det.node.datasets import NodeData, load_graph
from det.node.graph import NodeGraph
from det.node.model import NodeDET
from det.node.task import NodeTask
from det.store.runs import Run, open_run, train_run

config_of = NodeConfig.of


def train(
    data: NodeData, out: str | Path, *, overwrite: bool = False, progress: bool = True, **settings: Any
) -> Run[NodeTask]:
    """Train on a benchmark, a folder with `nodes` and `edges` files, a pair of such tables, or a `Data`.

    The seed also draws the 60/20/20 split, unless the data gives one. Unless `hops` is given, it is chosen on
    validation data. The other arguments are those of `det.kg.train`.
    """
    if processes() > 1:
        raise DetError("node classification takes a whole graph in each step, so it cannot run under torchrun")
    graph = load_graph(data, config_of(settings).splits_by)
    task = new_task(graph, settings)
    rivals = []
    if task.config.model == "det" and "hops" not in settings:
        rivals = [new_task(graph, rival_defaults(task.config, graph.homophily()) | settings)]
    return train_run("node", task, graph, out, overwrite, progress, rivals)


def load_run(folder: str | Path, device: str = "auto") -> Run[NodeTask]:
    """Open a run folder."""
    return open_run("node", folder, device, lambda data, settings: NodeTask(NodeGraph(**data), config_of(settings)))


def new_task(graph: NodeGraph, settings: dict[str, Any]) -> NodeTask:
    """The task on `graph`, with the defaults that suit it under `settings`, and the neighbours that a rule fetches."""
    defaults = defaults_for(graph.counts())
    if config_of(settings).fetch != LEARNED:  # the fetching loss then has nothing to teach
        defaults["fetch_weight"] = 0
    task = NodeTask(graph, config_of(defaults | settings))
    if isinstance(task.model, NodeDET) and task.config.by_rule:
        task.model.semantic_ids[:] = fetch_by(settings["fetch"], graph.unlabelled(), task.config.semantic_neighbors)
    return task
