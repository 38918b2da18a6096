"""Training a node classifier, and opening the result."""

from pathlib import Path
from typing import Any

from det.core.errors import DetError
from det.core.parallel import processes
from det.core.runs import Run, open_run, train_run
from det.io.node.datasets import NodeData, load_graph
from det.node.config import NodeConfig, defaults_for
from det.node.graph import NodeGraph
from det.node.task import NodeTask

config_of = NodeConfig.of


def train(
    data: NodeData, out: str | Path, *, overwrite: bool = False, progress: bool = True, **settings: Any
) -> Run[NodeTask]:
    """Train on a benchmark, a folder with `nodes` and `edges` files, a pair of such tables, or a `Data`.

    The seed also draws the 60/20/20 split, unless the data gives one. The other arguments are those of `det.kg.train`.
    """
    if processes() > 1:
        raise DetError("node classification takes a whole graph in each step, so it cannot run under torchrun")
    graph = load_graph(data, config_of(settings).seed)
    return train_run("node", new_task(graph, settings), graph, out, overwrite, progress)


def load_run(folder: str | Path, device: str = "auto") -> Run[NodeTask]:
    """Open a run folder."""
    return open_run("node", folder, device, lambda data, settings: new_task(NodeGraph(**data), settings))


def new_task(graph: NodeGraph, settings: dict[str, Any]) -> NodeTask:
    """The task on `graph`, with the defaults that suit it under `settings`."""
    return NodeTask(graph, config_of(defaults_for(graph.counts(), graph.homophily()) | settings))
