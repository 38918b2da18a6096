"""What a model may know of a graph."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from det.kg.graph import KnowledgeGraph
from det.kg.index import Counts, TripleIndex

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

    @classmethod
    def of(cls, graph: KnowledgeGraph, device: torch.device) -> Self:
        """The training triples of `graph`."""
        entities, vectors, links = len(graph.entities), graph.text_vectors, graph.text_links
        return cls(
            TripleIndex(graph.train.to(device), entities, len(graph.relations)),
            None if vectors is None else vectors.to(device, torch.float),
            None if links is None else TripleIndex(links.to(device), entities, len(LINKS)),
        )

    @cached_property
    def counts(self) -> Counts:
        return Counts(self.index)

    def without(self, edges: Tensor) -> Self:
        """The same, less the rows (source, relation, target) of `edges` and their reciprocals."""
        return replace(self, index=self.index.without(edges))
