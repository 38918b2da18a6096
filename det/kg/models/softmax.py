"""A softmax over sampled entities, at a cost that does not grow with the graph."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from det.kg.config import SoftmaxConfig
from det.kg.index import TripleIndex
from det.nn.functional import dropout

NEVER = -1e4  # added to a logit, takes it out of the softmax


class Draw(NamedTuple):
    entities: Tensor
    chances: Tensor  # that each had of being drawn


class NegativeSampler:
    """Deals the entities into `count` groups, by id modulo `count`, and draws one of each, hubs more often.

    So no entity comes twice, an entity's place in a draw is known, and a sum weighted by 1 / chance is unbiased.
    A `count` of 0 stands for all entities.
    """

    def __init__(self, index: TripleIndex, count: int) -> None:
        weights = 1 + index.degree / index.degree.float().mean()
        self.count = count = min(count or len(weights), len(weights))
        groups = F.pad(weights, (0, -len(weights) % count)).view(-1, count).T.contiguous()
        running = groups.cumsum(1)
        self.bounds, self.chances = running / running[:, -1:], groups / running[:, -1:]

    def draw(self) -> Draw:
        member = torch.searchsorted(self.bounds, torch.rand_like(self.bounds[:, :1]), right=True)
        group = torch.arange(self.count, device=member.device)
        return Draw(member[:, 0] * self.count + group, self.chances.gather(1, member)[:, 0])

    def find(self, entities: Tensor, drawn: Tensor) -> tuple[Tensor, Tensor]:
        """The place that each of `entities` would have among `drawn`, and whether it is there."""
        place = entities % self.count
        return place, drawn[place] == entities


class SampledSoftmax(NegativeSampler):
    def __init__(self, index: TripleIndex, config: SoftmaxConfig) -> None:
        super().__init__(index, config.negatives)
        self.index, self.config = index, config

    def loss(self, y: Tensor, rows: Tensor, e_answer: Tensor, e_own: Tensor, draw: Draw, e_drawn: Tensor) -> Tensor:
        """Cross-entropy of each answer against the drawn entities, and the source, which is always a hard negative.

        `y` has the states of the queries `rows`, and each `e_` the vectors of those entities.
        """
        config, (source, relation, answer) = self.config, rows.unbind(1)
        e_answer, e_own, e_drawn = (dropout(e, config.answer_dropout, True) for e in (e_answer, e_own, e_drawn))
        right, own = (y * e_answer).sum(1), (y.unflatten(0, (len(e_own), -1)) * e_own[:, None]).sum(2).flatten()
        # Two columns are left free for those two.
        logits = (y @ F.pad(e_drawn, (0, 0, 2, 0)).T).float().sub_(F.pad(draw.chances.log(), (2, 0)))

        true = answer[:, None]
        if config.masked_answers:
            others, exists = self.index.sample_answers(source, relation, config.masked_answers)
            true = torch.cat([true, torch.where(exists, others, true)], 1)
        own = own + NEVER * (true == source[:, None]).any(1)
        column, found = self.find(torch.cat([true, source[:, None]], 1), draw.entities)
        columns = torch.cat([torch.arange(2, device=y.device).expand(len(y), 2), column + 2], 1)
        logits.scatter_add_(1, columns, torch.cat([right[:, None], own[:, None], NEVER * found], 1))

        mean_entity = (e_drawn / draw.chances[:, None]).sum(0) / self.index.entities
        smoothing = config.label_smoothing * (right - (y * mean_entity).sum(1)).mean()
        return F.cross_entropy(logits, torch.zeros_like(answer)) + smoothing
