"""Knowledge-graph completion as the trainer sees it: batches, the loss, and validation."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from det.core.data import fixed_sample
from det.core.device import resolve, seeded, step_dtype
from det.core.trainer import Term
from det.errors import DetError
from det.kg.config import KGConfig
from det.kg.facts import Facts
from det.kg.graph import KnowledgeGraph
from det.kg.index import TripleIndex, both_directions
from det.kg.models import model_named
from det.kg.models.base import KGModel
from det.kg.ranking import filtered_ranks, rank_metrics


class Exam(NamedTuple):
    """What a split is ranked with."""

    model: KGModel
    queries: Tensor  # for the triples' tails, then for their heads
    known: TripleIndex  # the true answers, which are left out of each other's ranks


class KGTask:
    """Trains on the training triples alone. The other splits serve only to rank and to filter."""

    metric, higher_is_better = "mrr", True

    def __init__(self, graph: KnowledgeGraph, config: KGConfig) -> None:
        model_type, device = model_named(config.model), resolve(config.device)
        if graph.new_facts is not None and not model_type.takes_new_entities:
            raise DetError("this benchmark asks about new entities: train it with --set model=det+inductive")
        self.graph, self.config, self.device = graph, config, device
        facts = Facts.of(graph, device)
        self.index, self.queries = facts.index, facts.index.rows()
        self.known = self.indexed(graph.train, graph.valid, graph.test)
        with seeded(device, config.seed):
            self.model = model_type(facts, config).to(device)
        self.steps_per_epoch = -(-len(self.queries) // config.batch_size)
        self.search_every = self.model.det.config.searches_every if self.model.det else 0

    def indexed(self, *triples: Tensor) -> TripleIndex:
        return TripleIndex(torch.cat(triples).to(self.device), len(self.graph.entities), len(self.graph.relations))

    def search(self) -> None:
        assert self.model.det
        self.model.det.search()

    def batches(self) -> Iterable[Tensor]:
        """Equal batches [S, G, 3] of rows (source, relation, answer). The G rows of a group share their source."""
        halved = step_dtype(self.config.precision, self.device) == torch.bfloat16
        with torch.autocast(self.device.type, torch.bfloat16, enabled=halved):
            self.model.train().refresh()
        groups = self.index.groups(self.config.shared_queries)
        # Their number varies a little, so a few groups come twice or not at all.
        order = torch.randperm(len(groups), device=self.device)
        needed = -(-len(self.queries) // (self.steps_per_epoch * groups.size(1))) * self.steps_per_epoch
        order = order[torch.arange(needed, device=self.device) % len(order)]
        return self.queries[groups[order]].unflatten(0, (self.steps_per_epoch, -1)).unbind()

    def shapes(self) -> Iterable[Tensor]:
        return list(self.batches())[:1]

    def terms(self) -> list[Term]:
        return self.model.terms()

    def ranked_triples(self, split: str) -> Tensor:
        """A split's triples or, with the setting `ranked_triples`, a sample of them that is the same for any model."""
        triples = self.graph.split(split)
        return triples[fixed_sample(len(triples), self.config.ranked_triples or len(triples))]

    def exam(self, split: str) -> Exam:
        """An inductive benchmark's test triples are ranked on their own graph, among its entities."""
        graph, triples, relations = self.graph, self.ranked_triples(split), len(self.graph.relations)
        if split != "test" or graph.new_facts is None:
            return Exam(self.model.ready(), both_directions(triples, relations).to(self.device), self.known)
        true = torch.cat([graph.new_facts, graph.test])
        entities = true[:, ::2].unique()

        def renumbered(triples: Tensor) -> Tensor:
            head, tail = torch.searchsorted(entities, triples[:, ::2].contiguous()).T
            return torch.stack([head, triples[:, 1], tail], 1).to(self.device)

        facts, known = (TripleIndex(renumbered(part), len(entities), relations) for part in (graph.new_facts, true))
        return Exam(self.model.ready().on(Facts(facts)), both_directions(renumbered(triples), relations), known)

    def ranks(self, split: str) -> Tensor:
        """Filtered ranks of the ranked triples' tails, then of their heads."""
        return filtered_ranks(*self.exam(split))

    def evaluate(self, split: str) -> dict[str, float]:
        """Filtered MRR, mean rank and Hits@1, 3 and 10, over both directions of every triple."""
        return rank_metrics(self.ranks(split))
