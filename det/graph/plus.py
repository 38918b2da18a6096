"""What DET+ adds on molecules: counts of walks, which reveal rings, and sums over bonds."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.graph.config import GraphConfig
from det.graph.model import HIDDEN, GraphModel
from det.graph.molecules import Batch
from det.nn.encoder import FeedForward
from det.nn.functional import normalize


class PlusModel(GraphModel):
    """Counts of `walks` join the states of atoms and of pairs, and `bond_layers` come before the first block."""

    def __init__(self, features: int, channels: int, targets: Tensor, config: GraphConfig) -> None:
        super().__init__(features, channels + config.walks, targets, config)
        self.surroundings = nn.Linear(config.walks + HIDDEN, config.width) if config.walks else None
        self.bond_layers = nn.ModuleList(BondLayer(config.width, channels) for _ in range(config.bond_layers))

    def encodings(self, batch: Batch) -> tuple[Tensor, Tensor]:
        bonded = batch.bonded()
        if self.surroundings is None:
            x, pairs = super().encodings(batch)
        else:
            walks = onward_walks(bonded, self.config.walks).log1p()
            x, pairs = super().encodings(batch._replace(pairs=torch.cat([batch.pairs, 255 * walks], 3)))
            pairs = F.gelu(pairs)
            around = (pairs * batch.mask[:, None, :, None]).sum(2) / 8
            x = x + self.surroundings(torch.cat([walks.diagonal(dim1=1, dim2=2).mT, around], 2))
        bonds = batch.pairs[..., 1:] / 255 * bonded[..., None]
        for layer in self.bond_layers:
            x = layer(x, bonds)
        return x, pairs


class BondLayer(nn.Module):
    """Each atom sums what its bonded atoms send, by a map for each kind of bond. Unlike attention, a sum can count."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.send = nn.Linear(width, channels * width, bias=False)
        self.feed_forward = FeedForward(width, expansion=1)

    def forward(self, x: Tensor, bonds: Tensor) -> Tensor:
        """`x` is [B, n, width], and `bonds` [B, n, n, channels]."""
        sent = F.gelu(self.send(normalize(x))).view(len(x), -1, x.size(2))
        updated: Tensor = self.feed_forward(x + 0.5 * bonds.flatten(2) @ sent)
        return updated


def onward_walks(bonded: Tensor, length: int) -> Tensor:
    """How many walks of 1 to `length` steps join two atoms and never step straight back: [B, n, n, length].

    Such a walk returns to its start only by way of a ring.
    """
    degree = bonded.sum(2)
    with torch.autocast(bonded.device.type, enabled=False):
        counts = [bonded, bonded @ bonded - torch.diag_embed(degree)]
        for _ in range(length - 2):
            counts.append(counts[-1] @ bonded - counts[-2] * (degree[:, None] - 1))
    return torch.stack(counts[:length], 3).clamp(min=0)  # large counts are rounded
