"""Asking a trained classifier about nodes by name."""

import pandas as pd
import torch

from det.core.answers import Names, interval, neighbor_table
from det.core.data import split_number
from det.errors import DetError, warn
from det.node.model import NodeDET
from det.node.task import NodeTask
from det.store.runs import Run


def predict(run: Run[NodeTask], *, known: bool = False) -> pd.DataFrame:
    """The likeliest `label` of each `node` that has none, and its `probability`. With `known`, of every node."""
    graph = run.task.graph
    probability, label = run.task.predict().softmax(1).cpu().max(1)
    labels = [graph.classes[i] if graph.classes else str(i) for i in label.tolist()]
    table = pd.DataFrame({"node": graph.node_names(), "label": labels, "probability": probability.numpy()})
    if not known and (graph.y >= 0).all():
        warn("every node has a label: pass --known (known=True) to predict those too")
    return table if known else table[(graph.y < 0).numpy()].reset_index(drop=True)


def neighbors(run: Run[NodeTask], node: str | int, top: int = 10) -> pd.DataFrame:
    """A node's graph neighbours, and those that the model fetched, as `node`, `kind` and `score`."""
    task, names = run.task, run.task.graph.node_names()
    if not isinstance(task.model, NodeDET):
        raise DetError("this run holds a baseline, which has no semantic neighbours")
    centre, (source, target) = Names(names, "node")[node], task.edge_index
    operator, states = task.model.operator, _states(task)

    def likeness(ids: torch.Tensor) -> torch.Tensor | None:
        return operator(states[centre, None], states[ids])[0] if operator else None

    return neighbor_table(likeness, names, centre, target[source == centre], task.model.semantic_ids[centre], top)


def embeddings(run: Run[NodeTask]) -> pd.DataFrame:
    """Each node's state after the first encoder, by which neighbours are fetched, indexed by its name."""
    return pd.DataFrame(_states(run.task).cpu().numpy(), pd.Index(run.task.graph.node_names(), name="node"))


@torch.no_grad()
def _states(task: NodeTask) -> torch.Tensor:
    states: torch.Tensor = task.model.eval()(task.edge_index)[1]
    return states


def evaluate(run: Run[NodeTask], split: str = "test") -> dict[str, float]:
    """The accuracy, its interval, and as a `baseline` the accuracy of always giving training's commonest class."""
    task, hits = run.task, run.task.hits(split).cpu()
    commonest = task.y[task.members[split_number(split)]] == task.y[task.members[0]].mode().values
    spread = interval(lambda chosen: 100 * hits[chosen].mean().item(), len(hits))
    return task.evaluate(split) | spread | {"baseline": 100 * commonest.double().mean().item()}
