"""What a model may know of a graph."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from det.kg.graph import KnowledgeGraph
from det.kg.index import Counts, TripleIndex, is_among, sparse_matrix

# The kinds of link between texts. The first three lead to the nearest texts, and the last three to what a text names.
LINKS = (
    "nearest text",
    "near text",
    "less near text",
    "same name",
    "name within name",
    "first mention",
    "second mention",
    "later mention",
)


@dataclass(frozen=True, eq=False)
class Facts:
    """Some triples, on the model's device, and what was made of the entities' texts."""

    index: TripleIndex
    text_vectors: Tensor | None = None  # [entities, size]
    text_links: TripleIndex | None = None
    ties: Tensor | None = None  # as in `KnowledgeGraph`

    @classmethod
    def of(cls, graph: KnowledgeGraph, device: torch.device) -> Self:
        """The training triples of `graph`."""
        entities, vectors, links = len(graph.entities), graph.text_vectors, graph.text_links
        return cls(
            TripleIndex(graph.train.to(device), entities, len(graph.relations)),
            None if vectors is None else vectors.to(device, torch.float),
            None if links is None else TripleIndex(links.to(device), entities, len(LINKS)),
            None if graph.ties is None else graph.ties.to(device),
        )

    @cached_property
    def counts(self) -> Counts:
        return Counts(self.index)

    @cached_property
    def random_step(self) -> Tensor:
        """[entities, entities], sparse: takes a column of chances one step along a random edge."""
        index = self.index
        return sparse_matrix(index.source, index.target, 1 / index.degree[index.target], (index.entities,) * 2)

    def links(self, source: Tensor, target: Tensor) -> Tensor:
        """Whether any edge joins each pair."""
        return is_among(source * self.index.entities + target, self._pairs)

    def gives_away(self, source: Tensor, relation: Tensor, target: Tensor) -> Tensor:
        """Whether our own split keeps each of these triples with a fact that is here. It is then never held out."""
        if self.ties is None:
            return torch.zeros_like(target, dtype=torch.bool)
        return is_among(self._tied(self.ties, source, relation, target), self._tied_pairs)

    @cached_property
    def _pairs(self) -> Tensor:
        return (self.index.source * self.index.entities + self.index.target).unique()

    @cached_property
    def _tied_pairs(self) -> Tensor:
        assert self.ties is not None
        return self._tied(self.ties, *self.index.rows().unbind(1)).unique()

    def _tied(self, ties: Tensor, source: Tensor, relation: Tensor, target: Tensor) -> Tensor:
        return (source * len(ties) + ties[relation % len(ties)]) * self.index.entities + target

    def without(self, edges: Tensor) -> Self:
        """The same, less the rows (source, relation, target) of `edges` and their reciprocals."""
        return replace(self, index=self.index.without(edges))
