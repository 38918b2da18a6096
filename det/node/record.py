"""What the pipeline keeps of a trained node classifier: scores, the control, and an extract of its attention."""

import torch

from det.core.records import Record, extract_sample, random_neighbors, rounded
from det.core.runs import Run
from det.nn import StructuralEncoder
from det.nn.encoder import attention_weights
from det.node.model import NodeDET
from det.node.task import NodeTask

_MOST = 16  # neighbours of each kind that an extract lists


def scored(run: Run[NodeTask]) -> Record:
    """Score the validation and test nodes, once with the semantic neighbours and once with random ones."""
    task, curve = run._task, [point for point in run.info["curve"] if "accuracy" in point]
    record = run.info | {"curve": curve} | _scores(run)
    if isinstance(task.model, NodeDET) and task.config.semantic:
        with random_neighbors(task.model.semantic_ids, len(task.y), task.config.seed):
            record["control"] = _scores(run)
    return record


def _scores(run: Run[NodeTask]) -> Record:
    return {"metrics": {split: run.evaluate(split) for split in ("valid", "test")}}


@torch.no_grad()
def extract(run: Run[NodeTask]) -> Record:
    """For a random sample of nodes: the neighbours of both kinds that get most attention, and their classes."""
    task, model = run._task, run._task.model
    if not isinstance(model, NodeDET):
        return {}
    with attention_weights(model) as layers:
        predicted = task.predict().argmax(1)
    nodes = {
        node: {"class": int(task.y[node]), "predicted": int(predicted[node])}
        for node in extract_sample(len(task.y), 200).tolist()
    }
    found: Record = {str(node): dict(entry) for node, entry in nodes.items()}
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
    return {"nodes": found}
