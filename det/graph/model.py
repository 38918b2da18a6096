"""DET for molecules: Graphormer layers that alternate with semantic layers over all atoms."""

import torch
from torch import Tensor, nn

from det.graph.config import GraphConfig
from det.graph.molecules import APART, Batch
from det.nn import AllPairs, DETBlock
from det.nn.functional import normalize, rows_of
from det.nn.operators import OPERATORS

_VALUES = 128  # that an atom feature can take
_DEGREES = 16
HIDDEN = 32  # of the map from a pair's encodings to its attention bias


class GraphModel(nn.Module):
    """Degree enters an atom's first state. Distance and the bonds along the way bias structural attention."""

    shift: Tensor
    scale: Tensor

    def __init__(self, features: int, channels: int, targets: Tensor, config: GraphConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.atoms = nn.Embedding(features * _VALUES + _DEGREES, width)
        self.distances = nn.Embedding(APART + 1, HIDDEN)
        for table in (self.atoms, self.distances):
            nn.init.normal_(table.weight, std=0.25)
        self.paths = nn.Linear(channels, HIDDEN)
        self.bias = nn.Linear(HIDDEN, config.heads)
        self.layers = nn.ModuleList()
        for _ in range(config.blocks):
            # A block's first encoder is structural, unless that kind is switched off.
            self.layers.extend(self._block().first for _ in range(config.extra_structural))
            self.layers.extend(self._block().children())
        self.head = nn.Linear(width, targets[0].numel())
        self.head.weight.data.mul_(0.1)
        mean = targets.nanmean(0)
        spread = (targets - mean).square().nanmean(0).sqrt().clamp(min=1e-20)
        classes = config.objective == "classification"
        self.register_buffer("shift", mean.logit(1e-3) if classes else mean)
        self.register_buffer("scale", torch.ones_like(mean) if classes else spread)

    def forward(self, batch: Batch) -> Tensor:
        """Each molecule's prediction, in the target's units or as a logit: shaped like `batch.targets`."""
        x, pairs = self.encodings(batch)
        neighbors = AllPairs(batch.mask, (4 * self.bias(pairs)).float().permute(0, 3, 1, 2).contiguous())
        for layer in self.layers:
            x = layer(x, neighbors)
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 has too few digits for a prediction
            total: Tensor = (self.head(normalize(x)) * batch.mask[..., None]).sum(1)
        # A sum over atoms is halved, so that its first values are of about the targets' spread.
        total = total / (batch.mask.sum(1, keepdim=True) if self.config.readout == "mean" else 2)
        return self.shift + self.scale * total.view(-1, *self.shift.shape)

    def encodings(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The first state of each atom, [B, n, width], and that of each pair of atoms, [B, n, n, HIDDEN]."""
        degree = batch.bonded().sum(2, keepdim=True).long().clamp(max=_DEGREES - 1)
        ids = torch.cat([batch.atoms.long(), degree], 2)
        x = self.atoms(ids + _VALUES * torch.arange(ids.size(2), device=ids.device)).sum(2)
        distances = rows_of(self.distances.weight, batch.pairs[..., 0].long())
        return x, self.paths(batch.pairs[..., 1:] / 255) + distances

    def _block(self) -> DETBlock:
        return self.config.block(OPERATORS[self.config.operator](self.config.width))
