"""DET for molecules: Graphormer layers that alternate with semantic layers over all atoms."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.graph.config import GraphConfig
from det.graph.molecules import APART, Batch
from det.graph.plus import BondLayer, onward_walks
from det.nn import AllPairs, DETBlock
from det.nn.functional import lowered, normalize
from det.nn.operators import OPERATORS

_VALUES = 128  # that an atom feature can take
_DEGREES = 16
_HIDDEN = 32  # of the map from a pair's encodings to its attention bias


class GraphModel(nn.Module):
    """Degree enters an atom's first state. Distance and the bonds along the way bias structural attention.

    In DET+, counts of `walks` join both, and `bond_layers` come before the first block.
    """

    shift: Tensor
    scale: Tensor

    def __init__(self, features: int, channels: int, targets: Tensor, config: GraphConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.atoms = nn.Embedding(features * _VALUES + _DEGREES, width)
        self.distances = nn.Embedding(APART + 1, _HIDDEN)
        for table in (self.atoms, self.distances):
            nn.init.normal_(table.weight, std=0.25)
        self.paths = nn.Linear(channels + config.walks, _HIDDEN)
        self.bias = nn.Linear(_HIDDEN, config.heads)
        self.surroundings = nn.Linear(config.walks + _HIDDEN, width) if config.walks else None
        self.bond_layers = nn.ModuleList(BondLayer(width, channels) for _ in range(config.bond_layers))
        self.layers = nn.ModuleList()
        for _ in range(config.blocks):
            # A block's first encoder is structural, unless that kind is switched off.
            self.layers.extend(self._block().first for _ in range(config.extra_structural))
            self.layers.extend(self._block().children())
        self.head = nn.Linear(width, 1)
        self.head.weight.data.mul_(0.1)
        self.register_buffer("shift", targets.mean())
        self.register_buffer("scale", targets.std(correction=0).clamp(min=1e-20))

    def forward(self, batch: Batch) -> Tensor:
        """Each molecule's prediction, in the target's units."""
        x, neighbors = self._encodings(batch)
        for layer in self.layers:
            x = layer(x, neighbors)
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 has too few digits for a prediction
            total: Tensor = (self.head(normalize(x))[..., 0] * batch.mask).sum(1)
        # A sum over atoms is halved, so that its first values are of about the targets' spread.
        return self.shift + self.scale * (total / batch.mask.sum(1) if self.config.readout == "mean" else total / 2)

    def _encodings(self, batch: Batch) -> tuple[Tensor, AllPairs]:
        distance, paths = batch.pairs[..., 0].long(), batch.pairs[..., 1:] / 255
        bonded = ((distance == 1) & batch.mask[:, None] & batch.mask[..., None]).float()
        degree = bonded.sum(2, keepdim=True)
        ids = torch.cat([batch.atoms.long(), degree.long().clamp(max=_DEGREES - 1)], 2)
        x = self.atoms(ids + _VALUES * torch.arange(ids.size(2), device=ids.device)).sum(2)
        encodings = paths
        if self.surroundings is not None:
            walks = onward_walks(bonded, self.config.walks).log1p()
            encodings = torch.cat([paths, walks], 3)
        hidden = self.paths(encodings) + F.embedding(distance, lowered(self.distances.weight))
        if self.surroundings is not None:
            hidden = F.gelu(hidden)
            around = (hidden * batch.mask[:, None, :, None]).sum(2) / 8
            x = x + self.surroundings(torch.cat([walks.diagonal(dim1=1, dim2=2).mT, around], 2))
        bonds = paths * bonded[..., None]
        for layer in self.bond_layers:
            x = layer(x, bonds)
        bias = 4 * self.bias(hidden)
        return x, AllPairs(batch.mask, bias.float().permute(0, 3, 1, 2).contiguous())

    def _block(self) -> DETBlock:
        return self.config.block(OPERATORS[self.config.operator](self.config.width))
