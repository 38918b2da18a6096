"""Training the models of det.plus. Each part has a loss of its own, and none sends a gradient into another."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from det.kg.graph import KnowledgeGraph
from det.kg.index import TripleIndex, both_directions
from det.kg.ranking import filtered_ranks
from det.kg.task import NEVER, KGTask
from det.plus.kg.config import PlusConfig
from det.plus.kg.model import Evidence, PlusModel
from det.plus.kg.texts import with_texts

_ALL_CANDIDATES = 20_000  # entities. In a larger graph, the paths' softmax samples those that no path reaches.


class PlusTask(KGTask):
    config: PlusConfig
    model: Any

    def __init__(self, graph: KnowledgeGraph, config: PlusConfig) -> None:
        super().__init__(with_texts(graph, config), config)
        if self.model.paths is not None:
            self.compilable = self.has_control = False  # the number of paths varies from step to step
        if config.text_fetch or not config.embeddings:
            self.search_every = 0
        # The text head is too sure of the triples that it has trained on, so the paths learn to weigh it on others.
        held = self._is_held_out(self.queries)
        self.held_out = self.queries[held] if held.any() else self.queries

    def new_model(self) -> Any:
        extras = {key: tensor.to(self.device) for key, tensor in self.graph.extras.items()}
        model = PlusModel(self.index, self.config) if self.config.embeddings else Evidence()
        model.add_parts(self.index, self.config, extras)
        if self.config.text_fetch and isinstance(model, PlusModel):
            model.semantic_ids[:-1] = extras["text_neighbors"]
        return model

    def loss(self, batch: Tensor) -> Tensor:
        config, rows = self.config, batch[:, 0]  # one query of each group, so that their sources differ
        loss = super().loss(batch) if config.embeddings else batch.new_zeros((), dtype=torch.float)
        if config.text_score:
            loss = loss + self._text_loss(rows[~self._is_held_out(rows)])
            rows = self.held_out[torch.randint(len(self.held_out), (config.path_queries,), device=self.device)]
        return loss if self.model.paths is None else loss + self._path_loss(rows[: config.path_queries])

    def _is_held_out(self, rows: Tensor) -> Tensor:
        """By a hash of the two entities, so that all queries on one pair fall on one side."""
        low, high = rows[:, ::2].sort().values.T
        return (low * 7919 + high * 104_729) % 1009 < 1009 * self.config.text_holdout

    def _text_loss(self, rows: Tensor) -> Tensor:
        head, (drawn, chance) = self.model.text, self.sampler.draw()
        y, answers = head.query(rows[:, 0], rows[:, 1]), head.vectors[rows[:, 2]]
        return self.softmax_loss(
            y, rows, answers, torch.zeros_like(answers), drawn, head.vectors[drawn], chance
        ).nan_to_num()

    def _path_loss(self, rows: Tensor) -> Tensor:
        """The paths learn what the other scores leave open. Known answers are left out of the softmax."""
        source, relation, answer = rows.T.contiguous()
        with torch.autocast(self.device.type, enabled=False):
            reached = self.model.paths.walk(source, relation, answer)
            candidates, chance = self._candidates(torch.cat([reached.entity, source, answer]))
            logits = self.model.evidence(reached, candidates, source, relation, answer) - chance.log()
            if self.config.embeddings:
                # The more the paths will outweigh DET, the less they may lean on it now.
                logits = logits + self._det_scores(rows, candidates) / max(1, self.config.path_weight)
            query, known = self.index.answers(source, relation)
            column = torch.searchsorted(candidates, known).clamp(max=len(candidates) - 1)
            other = (candidates[column] == known) & (known != answer[query])
            logits = logits.index_put_((query, column), NEVER * other, accumulate=True)
            return F.cross_entropy(logits, torch.searchsorted(candidates, answer))

    def _candidates(self, needed: Tensor) -> tuple[Tensor, Tensor]:
        """Sorted entities, the `needed` ones among them, each with its chance of being there."""
        chance = torch.ones(self.index.entities, device=self.device)
        if self.index.entities > _ALL_CANDIDATES and not self.config.text_score:
            drawn, chances = self.sampler.draw()
            chance.zero_().index_put_((drawn,), chances).index_fill_(0, needed, 1)
        candidates = chance.nonzero()[:, 0]
        return candidates, chance[candidates]

    @torch.no_grad()
    def _det_scores(self, rows: Tensor, candidates: Tensor) -> Tensor:
        """DET's scores as it gives them in training, with parts of its input hidden."""
        model, (context, hidden) = self.model, self.training_context(rows[:, None])
        fetched = model.semantic_ids[rows[:, 0]]
        y = model.ask(rows[:, 0].masked_fill(hidden, model.unknown), rows[:, 1], context, fetched)
        scores: Tensor = y @ model.entities.weight[candidates].T
        return scores

    def ranks(self, split: str) -> Tensor:
        """An inductive benchmark's test triples are ranked on their own graph, among its entities."""
        if split != "test" or "new_facts" not in self.graph.extras:
            return super().ranks(split)
        facts, relations = self.graph.extras["new_facts"], len(self.graph.relations)
        triples = torch.cat([facts, self.graph.test])
        entities = triples[:, ::2].unique()

        def renumbered(triples: Tensor) -> Tensor:
            head, tail = torch.searchsorted(entities, triples[:, ::2].contiguous()).T
            return torch.stack([head, triples[:, 1], tail], 1).to(self.device)

        self.model.eval().paths.use(TripleIndex(renumbered(facts), len(entities), relations))
        try:
            known = TripleIndex(renumbered(triples), len(entities), relations)
            return filtered_ranks(self.model, both_directions(renumbered(self.ranked_triples(split)), relations), known)
        finally:
            self.model.paths.use(self.index)
