"""What each group of the reranker's features is worth: the validation MRR of rankers that are taught without it."""

from collections.abc import Iterator
from pathlib import Path

import torch
import torch.nn.functional as F

from benchmarks.measuring import Row, pipeline_run
from det.core.device import seeded
from det.kg.index import both_directions
from det.kg.reranking import cross_validate, lessons_of, reciprocal_ranks
from det.kg.task import KGTask

DATASETS = "CoDEx-S", "FB15k-237", "WN18RR"


def without_each_group(scratch: Path) -> Iterator[Row]:
    for dataset in DATASETS:
        scores = _scores(pipeline_run(dataset, scratch).task)
        whole = scores.pop("scores")
        yield from (Row(f"{dataset}-no-{group}", mrr, whole, mrr / whole, "MRR") for group, mrr in scores.items())


def _scores(task: KGTask) -> dict[str, float]:
    """By the group that is left out. The models' own `scores` never are, so that key has all features."""
    model, triples, scores = task.reranked, task.lesson_triples(), {}
    lessons = lessons_of(model, triples)
    source = torch.zeros_like(lessons.relation)
    source[lessons.query] = both_directions(triples, len(task.graph.relations))[:, 0]
    true = F.pad(task.known.holds(source[:, None], lessons.relation[:, None], lessons.candidates), (0, 1))
    for left_out in model.groups:
        kept = [group != left_out or group == "scores" for group, size in model.groups.items() for _ in range(size)]
        fewer = lessons._replace(features=lessons.features[..., torch.tensor(kept)])
        with seeded(task.device, task.config.seed):
            rankers, _ = cross_validate(fewer, task.index.relations)
        filtered = fewer._replace(true=true)  # as in any MRR. The rankers have learnt already.
        found = [reciprocal_ranks(ranker, filtered, lessons.fold == fold) for fold, ranker in enumerate(rankers)]
        scores[left_out] = torch.cat(found).mean().item()
    return scores
