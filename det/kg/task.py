"""Knowledge-graph completion as the trainer sees it: batches, the loss, and validation."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from det.core.data import fixed_sample
from det.core.device import resolve, seeded, step_dtype, timed
from det.core.trainer import Term, fit
from det.errors import DetError
from det.kg.calibration import calibrate
from det.kg.config import KGConfig
from det.kg.facts import Facts
from det.kg.graph import KnowledgeGraph
from det.kg.index import TripleIndex, both_directions
from det.kg.models import model_named
from det.kg.models.base import KGModel
from det.kg.models.reranker import Reranked
from det.kg.ranking import filtered_ranks, rank_metrics
from det.kg.reranking import lessons_of, teach

_LESSONS = 20_000  # the most validation triples that the reranker learns on


class Exam(NamedTuple):
    """What a split is ranked with."""

    model: KGModel
    queries: Tensor  # for the triples' tails, then for their heads
    known: TripleIndex  # the true answers, which are left out of each other's ranks
    is_validation: bool = False

    def ranks(self) -> Tensor:
        """A reranker has learnt on the validation triples, so their ranks are cross-validated."""
        if not self.is_validation:
            return filtered_ranks(self.model, self.queries, self.known)
        ranks = torch.empty(len(self.queries), dtype=torch.double)
        for model, chosen in self.model.cross_validated(self.queries):
            if chosen.any():
                ranks[chosen.cpu()] = filtered_ranks(model, self.queries[chosen], self.known)
        return ranks


class KGTask:
    """A model trains on the training triples, and its reranker on the validation triples. Both are scored on those.

    With `refit`, a second model then trains on every fact. It answers questions, and is never scored.
    """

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
            self.base = model_type(facts, config)
            self.model: KGModel = Reranked(self.base) if config.rerank else self.base
            # The trainer leaves this one alone, and stores it with the other.
            self.refitted = model_type(facts, config).requires_grad_(False) if config.refit else None
        self.model.add_module("refitted", self.refitted)
        self.model.to(device)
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

    def finish(self, seconds: dict[str, float]) -> None:
        """Teach the reranker, then refit."""
        if self.config.rerank:
            with timed(seconds, "reranker", self.device), seeded(self.device, self.config.seed):
                model, valid = self.reranked, self.lesson_triples()
                self.base.weigh_members(valid)
                teach(model, lessons_of(model, valid))
                calibrate(model, valid)
        if self.refitted:
            with timed(seconds, "refit", self.device):
                self.refitted.load_state_dict(self._trained_on_all().state_dict())

    def lesson_triples(self) -> Tensor:
        """The validation triples that the reranker learns on."""
        valid = self.graph.valid
        return valid[fixed_sample(len(valid), self.config.ranked_triples or _LESSONS)].to(self.device)

    def _trained_on_all(self) -> KGModel:
        once = {"rerank": False, "refit": False, "validate_every": self.config.epochs, "ranked_triples": 1}
        task = KGTask(replace(self.graph, train=self.graph.every_fact()), self.config.model_copy(update=once))
        # It keeps what was chosen and not trained: the members' shares, and the neighbours that a rule fetched.
        task.model.load_state_dict(dict(self.base.named_buffers()), strict=False)
        if det := task.model.det:
            fetched, own = det.semantic_ids[:-1], torch.arange(det.unknown, device=self.device)[:, None]
            fetched.masked_fill_(~det.adjacency.remote(own, fetched.clamp(min=0)), -1)  # those that are now linked
        fit(task, None, progress=False)
        return task.model

    @cached_property
    def reranked(self) -> Reranked:
        """The model with its reranker. If it has none, one that changes no rank is calibrated now."""
        if isinstance(self.model, Reranked):
            return self.model.ready()
        with seeded(self.device, self.config.seed):
            model = Reranked(self.base).to(self.device).ready()
            calibrate(model, self.lesson_triples())
        return model

    @cached_property
    def informed(self) -> KGModel:
        """The model that answers questions, under no reranker yet. Held-out facts are evidence to it too."""
        model = self.refitted or self.base
        if self.config.evidence == "train":
            return model.ready()
        return model.on(replace(model.facts, index=self.indexed(self.graph.every_fact()))).refreshed()

    @cached_property
    def answering(self) -> KGModel:
        """The same, under the reranker if the run has one."""
        return self.reranked.over(self.informed) if self.config.rerank else self.informed

    def ranked_triples(self, split: str) -> Tensor:
        """A split's triples or, with the setting `ranked_triples`, a sample of them that is the same for any model."""
        triples = self.graph.split(split)
        return triples[fixed_sample(len(triples), self.config.ranked_triples or len(triples))]

    def exam(self, split: str) -> Exam:
        """An inductive benchmark's test triples are ranked on their own graph, among its entities."""
        graph, triples, relations = self.graph, self.ranked_triples(split), len(self.graph.relations)
        if split != "test" or graph.new_facts is None:
            queries = both_directions(triples, relations).to(self.device)
            return Exam(self.model.ready(), queries, self.known, is_validation=split == "valid")
        true = torch.cat([graph.new_facts, graph.test])
        entities = true[:, ::2].unique()

        def renumbered(triples: Tensor) -> Tensor:
            head, tail = torch.searchsorted(entities, triples[:, ::2].contiguous()).T
            return torch.stack([head, triples[:, 1], tail], 1).to(self.device)

        facts, known = (TripleIndex(renumbered(part), len(entities), relations) for part in (graph.new_facts, true))
        return Exam(self.model.on(Facts(facts)).refreshed(), both_directions(renumbered(triples), relations), known)

    def ranks(self, split: str) -> Tensor:
        """Filtered ranks of the ranked triples' tails, then of their heads."""
        return self.exam(split).ranks()

    def evaluate(self, split: str, member: KGModel | None = None) -> dict[str, float]:
        """Filtered MRR, mean rank and Hits@1, 3 and 10, over both directions, of the model or of one `member`."""
        exam = self.exam(split)
        return rank_metrics(exam._replace(model=member or exam.model).ranks())
