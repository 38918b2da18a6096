"""What the pipeline keeps of a trained run: scores, ranks, the control, and an extract of its attention."""

from collections import defaultdict

import torch
from torch import Tensor

from det.core.data import fixed_sample
from det.core.device import seeded
from det.kg.describe import describe
from det.kg.ranking import rank_metrics
from det.kg.reranking import cross_validate, lessons_of
from det.kg.task import KGTask
from det.paper.arms import label_of
from det.paper.recording.control import random_neighbors
from det.store.records import FIGURE_4, Record
from det.store.runs import Run


def scored(run: Run[KGTask]) -> Record:
    """Score the validation and test triples, and for DET once more with random semantic neighbours."""
    task = run.task
    record = run.info | {"model": label_of(run.info)} | _scores(task)
    if (det := task.model.det) is task.model and det.config.semantic:
        with random_neighbors(det.semantic_ids, task.index.entities, task.config.seed):
            record["control"] = _scores(task)
    elif det and det is not task.model:
        record["det"] = {"metrics": {split: task.evaluate(split, det) for split in ("valid", "test")}}
    if task.config.rerank:
        record["worth"] = _worth(task)
    return record


def _worth(task: KGTask) -> dict[str, float]:
    """The cross-validated gain in MRR on the shortlist, from `all` the reranker's features and without each group."""
    model = task.reranked.on(task.reranked.facts)
    lessons, groups = lessons_of(model, task.lesson_triples()), model.groups
    gains = {}
    for left_out in ("all", *(group for group, size in groups.items() if size and group != "scores")):
        kept = torch.tensor([group != left_out for group, size in groups.items() for _ in range(size)])
        with seeded(task.device, task.config.seed):
            fewer = lessons._replace(features=lessons.features[..., kept])
            gains[left_out] = cross_validate(fewer, task.index.relations)[1].mean().item()
    return gains


def _scores(task: KGTask) -> Record:
    ranks = {split: task.ranks(split) for split in ("valid", "test")}
    return {
        "metrics": {split: rank_metrics(values) for split, values in ranks.items()},
        "unseen": {split: rank_metrics(part) for split in ranks if len(part := _unseen(task, split, ranks[split]))},
        "ranks": {split: _by_relation(task, split, values) for split, values in ranks.items()},
    }


def _unseen(task: KGTask, split: str, ranks: Tensor) -> Tensor:
    """The ranks of the triples with an entity that no training triple has."""
    return ranks[(task.index.degree.cpu()[task.ranked_triples(split)[:, ::2]] == 0).any(1).repeat(2)]


def _by_relation(task: KGTask, split: str, ranks: Tensor) -> dict[str, dict[str, list[float]]]:
    groups: dict[str, dict[str, list[float]]] = defaultdict(lambda: {"tail": [], "head": []})
    relations = task.ranked_triples(split)[:, 1].tolist()
    for side, values in zip(("tail", "head"), ranks.view(2, -1).tolist(), strict=True):
        for relation, rank in zip(relations, values, strict=True):
            groups[task.graph.relations[relation]][side].append(int(rank) if rank.is_integer() else rank)
    return dict(sorted(groups.items()))


def extract(run: Run[KGTask]) -> Record:
    """Describe Figure 4's entities and a random sample of others."""
    task, graph = run.task, run.task.graph
    if not task.model.det:  # which alone has attention
        return {}
    linked = task.index.degree.nonzero()[:, 0].cpu()
    sample = linked[fixed_sample(len(linked), 200)]
    chosen = {*sample.tolist(), *(graph.entities.index(name) for name in FIGURE_4 if name in graph.entities)}
    entities = {graph.entities[source]: describe(task, source) for source in sorted(chosen)}
    lists = (entity[part] for entity in entities.values() for part in ("structural", "semantic", "answers"))
    named = {name for found in lists for name in found["entities"]}
    return {"entities": entities, "labels": {name: graph.labels[name] for name in sorted(named & set(graph.labels))}}
