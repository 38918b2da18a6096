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


class Hard(NamedTuple):
    """The negatives that each group of queries has for certain: its source, and perhaps entities near it."""

    entities: Tensor  # [S, K], where one may come twice
    vectors: Tensor  # [S, K, width]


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

    def loss(self, y: Tensor, rows: Tensor, e_answer: Tensor, hard: Hard, draw: Draw, e_drawn: Tensor) -> Tensor:
        """Cross-entropy of each answer against its hard negatives and the drawn entities.

        `y` has the states of the queries `rows`, and each `e_` the vectors of those entities.
        """
        config = self.config
        e_answer, e_hard, e_drawn = (dropout(e, config.answer_dropout, True) for e in (e_answer, hard.vectors, e_drawn))
        right = (y * e_answer).sum(1, keepdim=True)

        true = self._true_answers(rows)  # drawn after the dropout: another order would change every recorded run
        group = len(y) // len(e_hard)
        repeated = (hard.entities[:, :, None] == hard.entities[:, None]).tril(-1).any(2).repeat_interleave(group, 0)
        near = hard.entities.repeat_interleave(group, 0)
        is_true = (near[:, :, None] == true[:, None]).any(2)
        close = (y.unflatten(0, (-1, group)) @ e_hard.mT).flatten(0, 1) + NEVER * (is_true | repeated)

        # The first columns are left free for the answer and the hard negatives, which saves copying all logits.
        free = 1 + near.size(1)
        logits = (y @ F.pad(e_drawn, (0, 0, free, 0)).T).float().sub_(F.pad(draw.chances.log(), (free, 0)))
        column, found = self.find(torch.cat([true, near], 1), draw.entities)
        columns = torch.cat([torch.arange(free, device=y.device).expand(len(y), free), column + free], 1)
        logits.scatter_add_(1, columns, torch.cat([right, close, NEVER * found], 1))

        mean_entity = (e_drawn / draw.chances[:, None]).sum(0) / self.index.entities
        smoothing = config.label_smoothing * (right[:, 0] - (y * mean_entity).sum(1)).mean()
        return F.cross_entropy(logits, torch.zeros_like(rows[:, 0])) + smoothing

    def _true_answers(self, rows: Tensor) -> Tensor:
        """Each query's answer and, with `masked_answers`, some of its others. None of them is a negative."""
        source, relation, answer = rows.unbind(1)
        if not self.config.masked_answers:
            return answer[:, None]
        others, exists = self.index.sample_answers(source, relation, self.config.masked_answers)
        return torch.cat([answer[:, None], torch.where(exists, others, answer[:, None])], 1)
