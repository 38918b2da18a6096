"""Models side by side. Each has a loss of its own, and none sends a gradient into another."""

from collections.abc import Iterator
from typing import Self

import torch
from torch import Tensor, nn

from det.core.data import fixed_sample
from det.core.trainer import Term
from det.kg.config import KGConfig
from det.kg.facts import Facts
from det.kg.index import both_directions
from det.kg.models.base import Embedded, Evidence, KGModel
from det.kg.models.det import DET
from det.kg.ranking import queries_at_once
from det.kg.spelling import Spelling

_SHARES = 0.5, 0.35, 0.65, 0.2, 0.8, 0.05, 0.95  # that the first of two members may have
_SAMPLE = 1000  # validation triples that choose among those


class Ensemble(KGModel):
    shares: Tensor  # of each member's score

    def __init__(self, facts: Facts, config: KGConfig, members: dict[str, KGModel]) -> None:
        super().__init__(facts, config)
        self.members = nn.ModuleDict(members)
        self.register_buffer("shares", torch.full((len(members),), 1 / len(members)))

    def each(self) -> list[KGModel]:
        return list(self.members.values())  # type: ignore[arg-type]

    def terms(self) -> list[Term]:
        return [term for member in self.each() for term in member.terms()]

    def forward(self, source: Tensor, relation: Tensor) -> Tensor:
        return self.opinions(source, relation)[0]

    def opinions(self, source: Tensor, relation: Tensor) -> list[Tensor]:
        scores = [member(source, relation) for member in self.each()]
        if len(scores) == 1:
            return scores
        return [torch.tensordot(self.shares, torch.stack(scores), 1), *scores]

    def opinions_count(self) -> int:
        return 1 if len(self.members) == 1 else 1 + len(self.members)

    @torch.no_grad()
    def weigh_members(self, valid: Tensor) -> None:
        """By the MRR of a sample. Even shares win a tie."""
        if len(self.members) != 2:
            return
        index, first = self.facts.index, valid.new_tensor(_SHARES, dtype=torch.float)
        queries = both_directions(valid[fixed_sample(len(valid), _SAMPLE).to(valid.device)], index.relations // 2)
        totals, tried = torch.zeros_like(first), torch.stack([first, 1 - first], 1)
        for batch in queries.split(queries_at_once(index)):
            source, relation, answer = batch.T.contiguous()
            scores = torch.stack([member(source, relation) for member in self.each()])
            margins = scores - scores[:, torch.arange(len(batch)), answer, None]
            margins[:, *index.answers(source, relation)] = -1
            for number, shares in enumerate(tried):
                totals[number] += (torch.tensordot(shares, margins, 1) >= 0).sum(1).clamp(min=1).reciprocal().sum()
        self.shares = tried[totals.argmax()]

    def embedded(self) -> list[Embedded]:
        return [embedded for member in self.each() for embedded in member.embedded()]

    def evidence(self, query: Tensor, spelling: Spelling) -> Iterator[Evidence]:
        for share, member in zip(self.shares.tolist(), self.each(), strict=True):
            yield from (piece._replace(effect=share * piece.effect) for piece in member.evidence(query, spelling))

    def on(self, facts: Facts) -> Self:
        other = super().on(facts)
        other.members = nn.ModuleDict({name: m.on(facts) for name, m in zip(self.members, self.each(), strict=True)})
        return other

    @property
    def det(self) -> DET | None:
        return self.each()[0].det

    def refresh(self) -> None:
        for member in self.each():
            member.refresh()
