"""Facts that the data holds. A model is asked about one with that fact's own edge hidden, as in training."""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from det.core.data import SPLITS
from det.kg.index import TripleIndex
from det.kg.models.base import KGModel
from det.kg.task import KGTask

_ROUNDS = 64  # each costs a pass over the graph
Model = TypeVar("Model", bound=KGModel)


def hiding_each(model: Model, edges: Tensor) -> Iterator[tuple[Model, Tensor]]:
    """Forms of `model`, each with the positions of the rows (source, relation, target) that its graph lacks.

    Past 64 known facts, each is hidden together with a 64th of the others.
    """
    held = model.facts.index.holds(*edges.unbind(1))
    if not held.all():
        yield model, (~held).nonzero()[:, 0]
    places = held.nonzero()[:, 0]
    for first in range(min(_ROUNDS, len(places))):
        yield model.on(model.facts.without(edges[places[first::_ROUNDS]])), places[first::_ROUNDS]


def holding_splits(task: KGTask, triples: Tensor) -> np.ndarray:
    """The name of the first split that holds each of `triples`, or an empty one."""
    names = np.full(len(triples), "", object)
    for split in reversed(SPLITS):
        names[task.indexed(task.graph.split(split)).holds(*triples.to(task.device).unbind(1)).cpu().numpy()] = split
    return names


def without_known(index: TripleIndex, source: Tensor, relation: Tensor, scores: Tensor) -> Tensor:
    """Rules out of `scores` the known answers, and the source itself unless its relation has a self-loop."""
    scores[index.answers(source, relation)] = -torch.inf
    rows = (~torch.isin(relation, index.relation[index.source == index.target])).nonzero()[:, 0]
    scores[rows, source[rows]] = -torch.inf
    return scores


@torch.no_grad()
def with_known_rescored(model: KGModel, source: Tensor, relation: Tensor, scores: Tensor) -> Tensor:
    """`scores` [entities] of one query. Each known answer takes the place that it has among the others when hidden."""
    known = model.facts.index.answers(source, relation)[1]
    others = torch.ones_like(scores, dtype=torch.bool).index_fill_(0, known, False)
    scores, edges = scores.clone(), torch.stack([source.expand_as(known), relation.expand_as(known), known], 1)
    for hiding, places in hiding_each(model, edges):
        hidden = hiding(source, relation)[0]
        shift = scores[others].logsumexp(0) - hidden[others].logsumexp(0)
        scores[known[places]] = hidden[known[places]] + shift.nan_to_num()
    return scores
