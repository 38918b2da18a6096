"""What the pipeline keeps of a trained run: scores, ranks, the control, and an extract of its attention."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from det.core.records import Record, extract_sample, random_neighbors, rounded
from det.core.runs import Run
from det.kg.ranking import rank_metrics
from det.kg.task import KGTask
from det.nn import StructuralEncoder
from det.nn.encoder import attention_weights

FIGURE_4 = ("/m/059wk", "01835496")  # Nintendo and travel.v.01


def scored(run: Run[KGTask]) -> Record:
    """Score the validation and test triples, once with the semantic neighbours and once with random ones."""
    task = run._task
    record = run.info | _scores(task)
    if task.config.semantic:
        with random_neighbors(task.model.semantic_ids, task.index.entities, task.config.seed):
            record["control"] = _scores(task)
    return record


def _scores(task: KGTask) -> Record:
    ranks = {split: task.ranks(split) for split in ("valid", "test")}
    return {
        "metrics": {split: rank_metrics(values) for split, values in ranks.items()},
        "ranks": {split: _by_relation(task, split, values) for split, values in ranks.items()},
    }


def _by_relation(task: KGTask, split: str, ranks: Tensor) -> dict[str, dict[str, list[float]]]:
    groups: dict[str, dict[str, list[float]]] = defaultdict(lambda: {"tail": [], "head": []})
    relations = task.graph.split(split)[:, 1].tolist()
    for side, values in zip(("tail", "head"), ranks.view(2, -1).tolist(), strict=True):
        for relation, rank in zip(relations, values, strict=True):
            groups[task.graph.relations[relation]][side].append(int(rank) if rank.is_integer() else rank)
    return dict(sorted(groups.items()))


@torch.no_grad()
def extract(run: Run[KGTask]) -> Record:
    """Both kinds of neighbour of Figure 4's entities and of a random sample, with scores and attention.

    Attention depends on the query, so each entity is asked the relation of its first training edge.
    """
    task = run._task
    graph, model, index = task.graph, task.model.eval(), task.index
    model.cache_states()
    linked = index.degree.nonzero()[:, 0].cpu()
    sample = linked[extract_sample(len(linked), 300)]
    chosen = {*sample.tolist(), *(graph.entities.index(name) for name in FIGURE_4 if name in graph.entities)}
    source = torch.tensor(sorted(chosen), device=task.device)
    relation = index.edges(source, 1, random=False).relations[:, 0]
    context, fetched = model.context(source), model.semantic_ids[source]
    with attention_weights(model) as layers:
        model(source, relation)
    relations = [*graph.relations, *(f"{name} (inverse)" for name in graph.relations), "(self)"]

    def neighbors(row: int, ids: Tensor, mask: Tensor, structural: bool) -> dict[str, Any]:
        ids, mask = ids[row][mask[row]], mask[row]
        weights = [w[row].mean(0)[mask] for layer, w in layers if isinstance(layer, StructuralEncoder) == structural]
        found = {"entities": [graph.entities[i] for i in ids.tolist()], "attention": [rounded(w) for w in weights]}
        if structural:
            found["relations"] = [relations[i] for i in context.relations[row][mask].tolist()]
        if model.operator is not None:
            found["scores"] = rounded(model.operator(model.entities(source[row, None]), model.entities(ids))[0])
        return found

    entities: dict[str, Any] = {
        graph.entities[entity]: {
            "relation": relations[asked],
            "structural": neighbors(row, context.entities, context.mask, structural=True),
            "semantic": neighbors(row, fetched, fetched >= 0, structural=False),
        }
        for row, (entity, asked) in enumerate(zip(source.tolist(), relation.tolist(), strict=True))
    }
    named = {name for e in entities.values() for kind in ("structural", "semantic") for name in e[kind]["entities"]}
    return {"entities": entities, "labels": {name: graph.labels[name] for name in sorted(named & set(graph.labels))}}
