"""The structural encoder: Equation 3."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.nn.encoder import Encoder
from det.nn.functional import dots, normalize, to_autocast
from det.nn.neighbors import (
    AllPairs,
    Neighborhood,
    Neighbors,
    TypedEdges,
    attend_all_pairs,
    attend_edges,
    masked_softmax,
)


class StructuralEncoder(Encoder):
    """Equation 3: multi-head dot-product attention from a centre i over itself and its graph neighbours j.

        h_i = sum_j softmax_j(q_i . k_j / sqrt(size)) v_j

    The caller lists the centre among its neighbours, and adds position information to their states or as a bias.
    """

    def __init__(self, width: int, heads: int = 4, expansion: float = 2.0, dropout: float = 0.0) -> None:
        super().__init__(width, heads, expansion, dropout)
        self.query = nn.Linear(width, width, bias=False)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)

    def attend(self, x: Tensor, neighbors: Neighborhood) -> tuple[Tensor, Tensor]:
        x = to_autocast(normalize(x))
        if isinstance(neighbors, AllPairs):
            return self._attend_all_pairs(x, neighbors)
        query = self.query(x).unflatten(-1, (self.heads, -1))
        query = query * query.size(-1) ** -0.5
        if isinstance(neighbors, Neighbors):
            return self._attend_from_centre(query, neighbors)
        source, target = neighbors.edge_index if isinstance(neighbors, TypedEdges) else neighbors
        key, value = (linear(x).view_as(query).float().index_select(0, source) for linear in (self.key, self.value))
        if isinstance(neighbors, TypedEdges):
            scale, shift = neighbors.scale.view_as(key), neighbors.shift.view_as(key)
            key, value = key + shift, value * scale + shift
        return attend_edges((query.float().index_select(0, target) * key).sum(-1), value, target, len(x))

    def _attend_all_pairs(self, x: Tensor, neighbors: AllPairs) -> tuple[Tensor, Tensor]:
        # One product and one copy serve all three maps.
        maps = torch.cat([self.query.weight * (x.size(2) // self.heads) ** -0.5, self.key.weight, self.value.weight])
        query, key, value = F.linear(x, maps).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).contiguous()
        return attend_all_pairs(query @ key.mT, value, neighbors)

    def _attend_from_centre(self, query: Tensor, neighbors: Neighbors) -> tuple[Tensor, Tensor]:
        # Only the centre queries. So the key and value maps move to its side of the products, by
        # q.(W n) = (W'q).n and sum(a W n) = W sum(a n), and no neighbour needs a matrix product.
        key, value = (linear.weight.unflatten(0, (self.heads, -1)) for linear in (self.key, self.value))
        states, (centres, size) = neighbors.states, neighbors.mask.shape
        scores = dots(torch.einsum("bhe,hed->bhd", query, key).reshape(len(states), -1, states.size(2)), states)
        weights = masked_softmax(scores.view(centres, self.heads, size), neighbors.mask[:, None])
        summary = (weights.view_as(scores) @ states).view(centres, self.heads, -1)
        # An einsum is twice as slow here on a CPU, since it copies the heads apart.
        return torch.cat([F.linear(*head) for head in zip(summary.unbind(1), value, strict=True)], 1), weights
