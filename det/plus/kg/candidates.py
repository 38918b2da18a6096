"""What can be said of a candidate answer without a path to it: which relations it has edges of, and how many."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.kg.index import TripleIndex, numbered
from det.nn.functional import normalize


class Counts:
    """How many edges of each relation leave each entity, in memory that grows with the triples."""

    def __init__(self, index: TripleIndex) -> None:
        self.relations = index.relations
        self.keys, self.count = index.keys.unique_consecutive(return_counts=True)
        self.relation = self.keys % index.relations
        self.kinds = torch.bincount(self.keys // index.relations, minlength=index.entities)
        self.first = self.kinds.cumsum(0) - self.kinds

    def rows(self, entities: Tensor) -> tuple[Tensor, Tensor]:
        """Pairs (position in `entities`, row of `relation` and `count`)."""
        owner, slot = numbered(self.kinds[entities])
        return owner, self.first[entities][owner] + slot

    def inverse(self, relation: Tensor) -> Tensor:
        return (relation + self.relations // 2) % self.relations

    def answering(self, relations: Tensor, entities: Tensor) -> Tensor:
        """[R, C]: how often each of `entities` answers each of the distinct `relations`."""
        slots = relations.new_full((self.relations,), len(relations))
        slots[self.inverse(relations)] = torch.arange(len(relations), device=relations.device)
        owner, rows = self.rows(entities)
        table = entities.new_zeros(len(relations) + 1, len(entities))
        return table.index_put_((slots[self.relation[rows]], owner), self.count[rows])[:-1]


class Profiles(nn.Module):
    """A state for any entity, from the relations of its edges. It tells the entity's type, and not its identity."""

    def __init__(self, relations: int, width: int) -> None:
        super().__init__()
        self.relations = nn.Embedding(relations, width)
        self.hidden, self.out = nn.Linear(width, width), nn.Linear(width, width, bias=False)

    def forward(self, counts: Counts, entities: Tensor, lost: Tensor | None = None) -> Tensor:
        """[C, width]. Each entity counts one edge less of each of its `lost` [C, L] relations."""
        owner, rows = counts.rows(entities)
        relation, count = counts.relation[rows], counts.count[rows]
        if lost is not None:
            count = count - (lost[owner] == relation[:, None]).sum(1)
        kinds = counts.kinds[entities]
        weights, offsets = count.log1p(), kinds.cumsum(0) - kinds
        sums = F.embedding_bag(relation, self.relations.weight, offsets, mode="sum", per_sample_weights=weights)
        return normalize(self.out(F.relu(self.hidden(sums))))
