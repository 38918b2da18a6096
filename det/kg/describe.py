"""What a trained model does with a query: whom it attends to, and what it answers."""

import torch
from torch import Tensor

from det.core.data import SPLITS, rounded
from det.kg.graph import KnowledgeGraph
from det.kg.index import both_directions
from det.kg.known import with_known_rescored
from det.kg.spelling import relation_names
from det.kg.task import KGTask
from det.nn import StructuralEncoder
from det.nn.encoder import attention_weights
from det.store.records import Record


@torch.no_grad()
def describe(task: KGTask, source: int, relation: int | None = None, top: int = 5, hide_known: bool = False) -> Record:
    """Both kinds of neighbour of `source`, with their scores (Equation 4) and attention, and its `top` answers.

    The relation asked is by default that of one of its training edges. With `hide_known`, a known answer is scored with
    its own edge hidden, as `predict` does, which takes a pass for each.
    """
    graph, model, relations = task.graph, task.model.ready(), relation_names(task.graph)
    centre = torch.tensor([source], device=task.device)
    if relation is None:
        relation = int(task.index.edges(centre, 1, random=False).relations)
    query = centre, torch.full_like(centre, relation)
    scores = model(*query)[0]
    if hide_known:
        scores = with_known_rescored(model, *query, scores)
    scores, answers = scores.topk(min(top, len(graph.entities)))
    with attention_weights(model) as layers:
        if model.det:  # alone, since a reranker asks it other queries too
            model.det.state(*query)
            del layers[2 * len(model.det.blocks) :]  # with `hidden_share`, a second pass has the source hidden

    def names(ids: Tensor) -> list[str]:
        return [graph.entities[i] for i in ids.tolist()]

    def neighbors(structural: bool) -> Record:
        if not (det := model.det):
            return {"entities": [], "attention": []}
        context, fetched = det.context(centre), det.semantic_ids[centre]
        ids, mask = (context.entities, context.mask) if structural else (fetched, fetched >= 0)
        weights = [w.mean(1)[mask] for layer, w in layers if isinstance(layer, StructuralEncoder) == structural]
        found: Record = {"entities": names(ids[mask]), "attention": [rounded(w) for w in weights]}
        if structural:
            found["relations"] = [relations[i] for i in context.relations[mask].tolist()]
            found["edges"] = int(task.index.degree[source])
        if det.operator is not None:
            found["scores"] = rounded(det.operator(det.keys(centre), det.keys(ids[mask]))[0])
        return found

    known = _known_answers(graph, source, relation)
    return {
        "relation": relations[relation],
        "structural": neighbors(structural=True),
        "semantic": neighbors(structural=False),
        "answers": {
            "entities": names(answers),
            "scores": rounded(scores),
            "known": [known.get(answer, "") for answer in answers.tolist()],
        },
    }


def _known_answers(graph: KnowledgeGraph, source: int, relation: int) -> dict[int, str]:
    """The first split that holds each true answer."""
    known: dict[int, str] = {}
    for split in reversed(SPLITS):
        rows = both_directions(graph.split(split), len(graph.relations))
        known |= dict.fromkeys(rows[(rows[:, 0] == source) & (rows[:, 1] == relation), 2].tolist(), split)
    return known
