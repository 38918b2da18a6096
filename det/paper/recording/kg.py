"""What the pipeline keeps of a trained run: scores, ranks, the control, and an extract of its attention."""

from collections import defaultdict

from torch import Tensor

from det.core.data import fixed_sample
from det.kg.describe import describe
from det.kg.ranking import rank_metrics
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
    return record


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
