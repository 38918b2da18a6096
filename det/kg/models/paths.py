"""The path model: evidence from the short paths between a query's source and each candidate."""

import math
from collections.abc import Iterator
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from det.core.config import Settings, Size
from det.kg.facts import Facts
from det.kg.graph import KnowledgeGraph
from det.kg.models.base import Evidence, KGModel
from det.kg.models.path_network import Candidates, NetworkConfig, PathNetwork, Walked
from det.kg.models.softmax import NEVER, NegativeSampler
from det.kg.models.walks import Queries
from det.kg.routes import likeliest_paths
from det.kg.spelling import Spelling
from det.nn.functional import numbers_at_once

ALL_CANDIDATES = 20_000  # entities. In a larger graph, the softmax samples those that no path reaches.


class PathConfig(NetworkConfig):
    path_queries: Size = 32
    rerank: bool = True

    def defaults_for(self, graph: KnowledgeGraph) -> Settings:
        defaults, entities = super().defaults_for(graph), len(graph.train[:, ::2].unique())
        # Paths should be just long enough to reach most entities. On a dense graph they then need many edges.
        length = min(6, max(2, round(math.log(entities) / math.log(mean_degree(graph)))))
        defaults |= {"path_length": length, "path_edges": 512 if length > 3 else 1024, "profiles": True}
        defaults["validate_every"] = 1000
        if len(graph.train) >= 10_000:  # paths learn in fewer epochs than embeddings do
            defaults["epochs"] = min(12, defaults.get("epochs", 12))
        return defaults


def mean_degree(graph: KnowledgeGraph) -> float:
    return max(2.0, 2 * len(graph.train) / len(graph.train[:, ::2].unique()))


class Paths(KGModel):
    """It trains on a few queries of each batch, each with its own triple taken out of the graph."""

    Config = PathConfig
    takes_new_entities = True

    def __init__(self, facts: Facts, config: PathConfig, reads_texts: bool = False) -> None:
        super().__init__(facts, config)
        self.walks = PathNetwork(facts, config, reads_texts)
        self.sampler = NegativeSampler(facts.index, config.negatives)
        self.samples = facts.index.entities > ALL_CANDIDATES and not reads_texts
        self._everyone: Candidates | None = None

    def forward(self, source: Tensor, relation: Tensor) -> Tensor:
        everyone = self._everyone or self.walks.candidates(self.facts)
        size = numbers_at_once(source.device) // 2**17
        chunks = map(Queries, source.split(size), relation.split(size))
        return torch.cat([self.scores(self.walks.walk(self.facts, chunk), everyone) for chunk in chunks])

    def scores(self, walked: Walked, candidates: Candidates) -> Tensor:
        return self.walks.score(self.facts, walked, candidates)

    @torch.no_grad()
    def refresh(self) -> None:
        self._everyone = None if self.training else self.walks.candidates(self.facts)

    def on(self, facts: Facts) -> Self:
        other = super().on(facts)
        other._everyone = None
        return other

    def loss(self, batch: Tensor) -> Tensor:
        """Takes one query of each group, so that their sources differ. Known answers are left out of the softmax."""
        source, relation, answer = batch[: self.config.path_queries, 0].T.contiguous()
        with torch.autocast(batch.device.type, enabled=False):
            walked = self.walks.walk(self.facts, Queries(source, relation, answer))
            candidates, chances = self._candidates(torch.cat([walked.reached.entity, source, answer]))
            logits = self.scores(walked, candidates) - chances.log()
            query, known = self.facts.index.answers(source, relation)
            column = torch.searchsorted(candidates.entities, known).clamp(max=logits.size(1) - 1)
            other = (candidates.entities[column] == known) & (known != answer[query])
            logits = logits.index_put_((query, column), NEVER * other, accumulate=True)
            return F.cross_entropy(logits, torch.searchsorted(candidates.entities, answer))

    def _candidates(self, needed: Tensor) -> tuple[Candidates, Tensor]:
        """Some entities, the `needed` ones among them, each with its chance of being there."""
        chances = torch.ones(self.facts.index.entities, device=needed.device)
        if not self.samples:
            return self.walks.candidates(self.facts), chances
        draw = self.sampler.draw()
        chances.zero_().index_put_((draw.entities,), draw.chances).index_fill_(0, needed, 1)
        entities = chances.nonzero()[:, 0]
        return self.walks.candidates(self.facts, entities), chances[entities]

    def evidence(self, query: Tensor, spelling: Spelling) -> Iterator[Evidence]:
        """A path is taken away by scoring on the graph without its edges."""
        whole = self.score_of(query)
        for edges in likeliest_paths(self.facts.index, int(query[0]), int(query[2]), self.config.path_length):
            effect = whole - self.on(self.facts.without(edges)).score_of(query)
            yield Evidence("path", spelling.path(int(query[0]), edges[:, 1:].tolist()), effect)

    def score_of(self, query: Tensor) -> float:
        return float(self(query[:1], query[1:2])[0, query[2]])
