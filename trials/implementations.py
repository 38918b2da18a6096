"""Other readings of the paper than the library's, for knowledge graphs."""

import torch
import torch.nn.functional as F
from torch import Tensor

from det.kg.index import Edges
from det.kg.model import KGModel
from det.nn import AllPairs, Neighbors
from det.nn.functional import normalize


class FullAttention(KGModel):
    """The edges' tokens attend to each other and to the query. That reaches the query from the second block on."""

    def encode(self, relation: Tensor, context: Edges, fetched: Tensor, e_source: Tensor, e_context: Tensor) -> Tensor:
        x, tokens = self._centre(e_source, self._asked(relation)), self._tokens(context, e_context).states
        everyone, semantic = AllPairs(F.pad(context.mask, (1, 0), value=True)), self._fetched(fetched)
        for block in self.blocks:
            states = block.first(torch.cat([x[:, None], tokens], 1), everyone)
            x, tokens = block.second(states[:, 0], semantic), states[:, 1:]
        return normalize(x) * self.gain


class EmbeddingKeys(KGModel):
    """Semantic neighbours enter by their embeddings, with nothing of their edges."""

    def _state(self, source: Tensor, e_relation: Tensor) -> Tensor:
        return normalize(self.entities(source))


class AskedKeys(KGModel):
    """Semantic neighbours are encoded anew for each query, under its relation: each brings its own answer."""

    def encode(self, relation: Tensor, context: Edges, fetched: Tensor, e_source: Tensor, e_context: Tensor) -> Tensor:
        with torch.no_grad():
            states = self._state(
                fetched.clamp(min=0).flatten(), self._asked(relation.repeat_interleave(fetched.size(1)))
            )
        semantic = Neighbors(states.unflatten(0, fetched.shape), fetched >= 0)
        x, structural = self._centre(e_source, self._asked(relation)), self._tokens(context, e_context)
        for block in self.blocks:
            x = block(x, structural, semantic)
        return normalize(x) * self.gain

    def cache_states(self) -> None:
        """There is nothing to cache."""


IMPLEMENTATIONS = {"full-attention": FullAttention, "embedding-keys": EmbeddingKeys, "asked-keys": AskedKeys}
