"""Drawing the entities of a sampled softmax, at a cost that does not grow with the graph."""

import torch
import torch.nn.functional as F
from torch import Tensor


class NegativeSampler:
    """Deals the entities into `count` groups, by id modulo `count`, and draws one of each, by `weights`.

    So no entity comes twice, an entity's place in a draw is known, and a sum weighted by 1 / chance is unbiased.
    A `count` of 0 stands for all entities.
    """

    def __init__(self, weights: Tensor, count: int) -> None:
        self.count = count = min(count or len(weights), len(weights))
        groups = F.pad(weights, (0, -len(weights) % count)).view(-1, count).T.contiguous()
        running = groups.cumsum(1)
        self.bounds, self.chances = running / running[:, -1:], groups / running[:, -1:]

    def draw(self) -> tuple[Tensor, Tensor]:
        """The negatives, and the chance that each had of being drawn."""
        member = torch.searchsorted(self.bounds, torch.rand_like(self.bounds[:, :1]), right=True)
        group = torch.arange(self.count, device=member.device)
        return member[:, 0] * self.count + group, self.chances.gather(1, member)[:, 0]

    def find(self, entities: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
        """The place that each of `entities` would have among `drawn`, and whether it is there."""
        place = entities % self.count
        return place, drawn[place] == entities
