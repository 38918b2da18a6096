"""DET for molecules: Graphormer layers that alternate with semantic layers over all atoms."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.graph.config import GraphConfig
from det.graph.molecules import APART, Batch
from det.nn import AllPairs, DETBlock
from det.nn.encoder import FeedForward
from det.nn.functional import lowered, normalize
from det.nn.operators import OPERATORS

_VALUES = 128  # that an atom feature can take
_DEGREES = 16
_HIDDEN = 32  # of the map from a pair's encodings to its attention bias


class GraphModel(nn.Module):
    """Degree enters an atom's first state. Distance and the bonds along the way bias structural attention.

    With `walks` (DET+), the chances that a random walk goes from one atom to another in 1, 2, ... steps join both.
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
        self.returns = nn.Linear(config.walks, width) if config.walks else None
        self.bonds = nn.Linear(channels, width) if config.bond_counts else None
        self.surroundings = nn.Linear(_HIDDEN, width) if config.surroundings else None
        self.layers = nn.ModuleList()
        for _ in range(config.blocks):
            # A block's first encoder is structural, unless that kind is switched off.
            self.layers.extend(self._block().first for _ in range(config.extra_structural))
            self.layers.extend(self._block().children())
        self.messages = nn.ModuleList(_Messages(width, channels) for _ in range(config.bond_messages))
        self.head = nn.Linear(width, 1)
        self.head.weight.data.mul_(0.1)
        self.register_buffer("shift", targets.mean())
        self.register_buffer("scale", targets.std(correction=0).clamp(min=1e-20))

    def forward(self, batch: Batch) -> Tensor:
        """Each molecule's prediction, in the target's units."""
        x, neighbors = self._encodings(batch)
        if self.messages:
            bonded = (batch.pairs[..., 0] == 1) & batch.mask[:, None]
            bonds = (batch.pairs[..., 1:] / 255 * bonded[..., None]).flatten(2)
            for layer in self.messages:
                x = layer(x, bonds)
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
        if self.bonds is not None:
            x = x + self.bonds((paths * bonded[..., None]).sum(2))
        if self.returns is not None:
            if self.config.backtracking:
                walks = 5 * _walks(bonded / degree.clamp(min=1), self.config.walks)
            else:
                walks = _onward_walks(bonded, self.config.walks).log1p()
            x = x + self.returns(walks.diagonal(dim1=1, dim2=2).mT)
            paths = torch.cat([paths, walks], 3)
        hidden = self.paths(paths) + F.embedding(distance, lowered(self.distances.weight))
        if self.surroundings is not None:
            x = x + self.surroundings((F.gelu(hidden) * batch.mask[:, None, :, None]).sum(2) / 8)
        bias = 4 * self.bias(F.gelu(hidden) if self.config.walks else hidden)
        return x, AllPairs(batch.mask, bias.float().permute(0, 3, 1, 2).contiguous())

    def _block(self) -> DETBlock:
        return self.config.block(OPERATORS[self.config.operator](self.config.width))


class _Messages(nn.Module):
    """Each atom sums what its bonded atoms send, by a map for each kind of bond. Unlike attention, a sum can count."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.send = nn.Linear(width, channels * width, bias=False)
        self.feed_forward = FeedForward(width, 1)

    def forward(self, x: Tensor, bonds: Tensor) -> Tensor:
        """`bonds` is [B, n, n * channels]."""
        sent = F.gelu(self.send(normalize(x))).view(len(x), -1, x.size(2))
        return self.feed_forward(x + 0.5 * bonds @ sent)


def _walks(step: Tensor, length: int) -> Tensor:
    """The first `length` powers of the transition matrices `step` [B, n, n], on a last axis."""
    powers = [step]
    with torch.autocast(step.device.type, enabled=False):
        for _ in range(length - 1):
            powers.append(powers[-1] @ step)
    return torch.stack(powers, 3)


def _onward_walks(bonded: Tensor, length: int) -> Tensor:
    """How many walks of 1 to `length` steps join two atoms and never step straight back, on a last axis."""
    degree = bonded.sum(2)[:, None]
    with torch.autocast(bonded.device.type, enabled=False):
        counts = [bonded, bonded @ bonded - torch.diag_embed(degree[:, 0])]
        for _ in range(length - 2):
            counts.append(counts[-1] @ bonded - counts[-2] * (degree - 1))
    return torch.stack(counts[:length], 3).clamp(min=0)
