"""What a trained model does with a node: whom it attends to, and which class it gives."""

import torch

from det.core.data import rounded
from det.nn import StructuralEncoder
from det.nn.encoder import attention_weights
from det.node.model import NodeDET
from det.node.task import NodeTask
from det.store.records import Record

_MOST = 16  # neighbours of each kind that are listed


@torch.no_grad()
def describe(task: NodeTask, nodes: list[int]) -> dict[str, Record]:
    """For each of `nodes`: the neighbours of both kinds that get most attention, with their classes."""
    model = task.model
    assert isinstance(model, NodeDET)
    with attention_weights(model) as layers:
        predicted = task.predict().argmax(1)
    found: dict[str, Record] = {str(n): {"class": int(task.y[n]), "predicted": int(predicted[n])} for n in nodes}
    for kind, (source, target) in zip(("structural", "semantic"), model.neighborhoods(task.edge_index), strict=True):
        weights = [w.mean(1) for layer, w in layers if isinstance(layer, StructuralEncoder) == (kind == "structural")]
        for node in nodes if weights else ():
            edges = (target == node).nonzero()[:, 0]
            edges = edges[weights[0][edges].argsort(descending=True)[:_MOST]]
            found[str(node)][kind] = {
                "nodes": source[edges].tolist(),
                "classes": task.y[source[edges]].tolist(),
                "attention": [rounded(w[edges]) for w in weights],
            }
    return found
