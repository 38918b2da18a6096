"""Other implementations of the paper than the library's, for knowledge graphs."""

import torch
import torch.nn.functional as F
from torch import Tensor

from det.kg.model import KGModel
from det.nn import AllPairs, Neighbors
from det.nn.functional import normalize


class FullAttention(KGModel):
    """The edges' tokens attend to each other and to the query. That reaches the query from the second block on."""

    def encode(self, e_source: Tensor, relation: Tensor, structural: Neighbors, semantic: Neighbors | None) -> Tensor:
        x = self.centre(e_source, *normalize(self.query_relations(relation)).chunk(2, -1))
        tokens = structural.states.repeat_interleave(len(x) // len(structural.states), 0)
        everyone = AllPairs(F.pad(structural.mask, (1, 0), value=True))
        for block in self.blocks:
            states = block.first(torch.cat([x[:, None], tokens], 1), everyone)
            x, tokens = block.second(states[:, 0], semantic), states[:, 1:]
        return normalize(x) * self.gain


IMPLEMENTATIONS = {"full-attention": FullAttention}
