"""A plain PyTorch encoder of HittER's published shape (Chen et al. 2021), as the baseline for training speed."""

import torch
from torch import Tensor, nn

from det.kg.index import Edges

WIDTH, NEIGHBORS, BATCH = 320, 50, 512


def _transformer(layers: int) -> nn.TransformerEncoder:
    # It has no dropout, which is slow on a CPU. That can only flatter its speed.
    layer = nn.TransformerEncoderLayer(WIDTH, 8, 1280, dropout=0.0, activation="gelu", batch_first=True)
    return nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)


class FullAttention(nn.Module):
    """Three layers over each (CLS, entity, relation), six over the query and its neighbours, then all scores."""

    def __init__(self, entities: int, relations: int) -> None:
        super().__init__()
        self.entities, self.relations = nn.Embedding(entities, WIDTH), nn.Embedding(relations, WIDTH)
        self.cls, self.position = nn.Parameter(torch.randn(2, WIDTH)), nn.Parameter(torch.randn(3, WIDTH))
        self.pairs, self.context = _transformer(3), _transformer(6)

    def forward(self, source: Tensor, relation: Tensor, edges: Edges) -> Tensor:
        present = torch.cat([torch.ones_like(edges.mask[:, :1]), edges.mask], 1)
        e = self.entities(torch.cat([source[:, None], edges.entities], 1)[present])
        r = self.relations(torch.cat([relation[:, None], edges.relations], 1)[present])
        pairs = self.pairs(torch.stack([self.cls[0].expand_as(e), e, r], 1) + self.position)[:, 0]
        tokens = pairs.new_zeros(*present.shape, WIDTH).masked_scatter(present[..., None], pairs)
        tokens = torch.cat([self.cls[1].expand(len(source), 1, -1), tokens], 1)
        padding = ~torch.cat([present[:, :1], present], 1)
        return self.context(tokens, src_key_padding_mask=padding)[:, 0] @ self.entities.weight.T
