"""Training a node classifier, and opening the result."""

from pathlib import Path
from typing import Any

from torch_geometric.data import Data

from det.core.errors import DetError
from det.core.parallel import processes
from det.core.runs import Run, open_run, train_run
from det.node.config import NodeConfig
from det.node.graph import NodeGraph, load_graph
from det.node.task import NodeTask


def train(
    data: str | Data, out: str | Path, *, overwrite: bool = False, progress: bool = True, **settings: Any
) -> Run[NodeTask]:
    """Train on a benchmark or a torch_geometric `Data`. The other arguments are those of `det.kg.train`.

    The seed also draws the 60/20/20 split, unless a `Data` has `train_mask`, `val_mask` and `test_mask`.
    """
    if processes() > 1:
        raise DetError("node classification takes a whole graph in each step, so it cannot run under torchrun")
    config = NodeConfig.of(settings)
    graph = load_graph(data, config.seed)
    return train_run("node", NodeTask(graph, config), graph, out, overwrite, progress)


def load_run(folder: str | Path, device: str = "auto") -> Run[NodeTask]:
    """Open a run folder."""
    return open_run("node", folder, device, lambda data, settings: NodeTask(NodeGraph(**data), NodeConfig.of(settings)))
