"""The reranker: small networks that reorder any model's best answers, and give a triple its probability.

A model memorises its training triples, and is then asked about triples that it lacks. So the reranker learns on
held-out ones: see `det.kg.reranking` and `det.kg.calibration`.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from det.core.trainer import Term
from det.kg.facts import Facts
from det.kg.index import both_directions
from det.kg.models.base import Evidence, KGModel
from det.kg.models.det import DET
from det.kg.models.features import Asked, features, group_sizes, misfit
from det.kg.models.reasons import in_words
from det.kg.models.softmax import NEVER
from det.kg.ranking import queries_at_once
from det.kg.spelling import Spelling

SHORTLIST = 128
FOLDS = 4
_WIDTH = 32


class Shortlist(NamedTuple):
    """Some queries of one relation, each with K candidates."""

    rows: Tensor  # their positions among all that were asked
    asked: Asked
    chances: Tensor  # [B, entities]: log-probabilities before reranking, among the answers that the graph lacks
    features: Tensor  # [B, K, features]
    learnable: Tensor  # [B, K]: whether a candidate could be a held-out fact. The rankers leave the others alone.


class Ranker(nn.Module):
    """What to add to a candidate's log-probability. It starts at nothing."""

    def __init__(self, features: int, relations: int) -> None:
        super().__init__()
        self.first = nn.Linear(features, _WIDTH)
        self.second = nn.Linear(_WIDTH, _WIDTH)
        self.last = nn.Linear(_WIDTH, 1)
        self.relations = nn.Parameter(torch.zeros(relations, _WIDTH))
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)

    def forward(self, x: Tensor, relation: Tensor) -> Tensor:
        hidden = F.gelu(self.first(x) + self.relations[relation, None])
        change: Tensor = self.last(F.gelu(self.second(hidden)))[..., 0]
        return change


class Judge(nn.Module):
    """The log-odds that a triple is true, from its `Reranked.testimony`. Each relation adjusts the shared weights."""

    def __init__(self, features: int, relations: int) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.zeros(features + 1))
        self.own = nn.Parameter(torch.zeros(relations, features + 1))

    def forward(self, x: Tensor, relation: Tensor) -> Tensor:
        return (F.pad(x, (0, 1), value=1) * (self.shared + self.own[relation])).sum(1)


class Reranked(KGModel):
    """`base`, under the reranker. There is a ranker for each fold of the validation triples, which it has not seen."""

    centre: Tensor  # the features' means
    helps: Tensor  # whether cross-validation has shown that the rankers do

    def __init__(self, base: KGModel) -> None:
        super().__init__(base.facts, base.config)
        self.base, relations = base, base.facts.index.relations
        self.groups = group_sizes(base.opinions_count(), len(base.embedded()))
        size = sum(self.groups.values())
        # The trainer leaves these alone.
        self.rankers = nn.ModuleList(Ranker(size, relations) for _ in range(FOLDS)).requires_grad_(False)
        self.judge = Judge(2 * (1 + size), relations // 2).requires_grad_(False)
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("helps", torch.tensor(False))
        self.units: list[Tensor] = []

    def terms(self) -> list[Term]:
        return self.base.terms()

    def forward(self, source: Tensor, relation: Tensor) -> Tensor:
        """Log-probabilities, about, among the answers that the graph lacks."""
        if not self.helps:
            return self._chances(source, relation)[0]
        scores = torch.empty(len(source), self.facts.index.entities, device=source.device)
        for found in self.shortlists(source, relation):
            change = self.change(found.features, relation[found.rows]) * found.learnable
            scores[found.rows] = found.chances.scatter_add(1, found.asked.candidates, change)
        return scores

    def change(self, features: Tensor, relation: Tensor) -> Tensor:
        return torch.stack([ranker(features - self.centre, relation) for ranker in self.rankers]).mean(0) * self.helps

    def shortlists(self, source: Tensor, relation: Tensor, answer: Tensor | None = None) -> Iterator[Shortlist]:
        """Each query's best answers that the graph lacks or, if it is given, only its `answer`."""
        index = self.facts.index
        order = (relation * index.entities + source).argsort()
        for chunk in order.split(queries_at_once(index)) if len(order) else ():
            own, *opinions = self._chances(source[chunk], relation[chunk])
            numbers, sizes = relation[chunk].unique_consecutive(return_counts=True)
            parts = zip(*(whole.split(sizes.tolist()) for whole in (chunk, own, *opinions)), strict=True)
            for number, (rows, chances, *part) in zip(numbers.tolist(), parts, strict=True):
                if answer is None:
                    candidates = part[0].topk(min(SHORTLIST, index.entities)).indices
                    places = torch.arange(1, candidates.size(1) + 1, device=rows.device).expand_as(candidates)
                else:
                    candidates = answer[rows, None]
                    places = 1 + (part[0] > chances.gather(1, candidates)).sum(1, keepdim=True)
                asked = Asked(source[rows], number, candidates, places)
                learnable = (part[0].gather(1, candidates) > NEVER / 2) & ~asked.given_away(self.facts)
                found = features(self.facts, asked, part, self.base.embedded(), self.units)
                yield Shortlist(rows, asked, chances, found, learnable)

    def _chances(self, source: Tensor, relation: Tensor) -> list[Tensor]:
        """The model's log-probabilities, then each of its opinions' with the known answers ruled out."""
        index = self.facts.index
        keys, slot = (source * index.relations + relation).unique(return_inverse=True)
        source, relation = keys // index.relations, keys % index.relations
        opinions, known = self.base.opinions(source, relation), index.answers(source, relation)
        lacking = [scores.index_put(known, scores.new_tensor(NEVER)) for scores in opinions]
        # A query that has every entity as an answer has nothing to be compared with.
        levels = [scores.logsumexp(1, keepdim=True) for scores in lacking]
        levels = [level.where(level > NEVER / 2, 0) for level in levels]
        own = (opinions[0] - levels[0])[slot]
        return [own, *((scores - level)[slot] for scores, level in zip(lacking, levels, strict=True))]

    @torch.no_grad()
    def judged(self, triples: Tensor) -> tuple[Tensor, Tensor]:
        """Each triple's score, which is the mean of its two directions', and the log-odds that it is true."""
        testimony = self.testimony(triples)
        odds = self.prior(testimony) + self.judge(testimony, triples[:, 1])
        return testimony[:, :: 1 + len(self.centre)].mean(1), odds

    def prior(self, testimony: Tensor) -> Tensor:
        """The log-odds that the judge starts from: what a few validation triples could not teach it."""
        return misfit(self.groups, testimony.unflatten(1, (2, -1))[..., 1:] + self.centre).sum(1)

    def testimony(self, triples: Tensor) -> Tensor:
        """[T, 2 (1 + features)]: for the tail as an answer and then for the head, its score and its features."""
        source, relation, answer = both_directions(triples, self.facts.index.relations // 2).unbind(1)
        rows = self.centre.new_empty(len(source), 1 + len(self.centre))
        for found in self.shortlists(source, relation, answer):
            is_reranked = found.learnable & (found.asked.places <= SHORTLIST)
            change = self.change(found.features, relation[found.rows]) * is_reranked
            score = found.chances.gather(1, found.asked.candidates) + change
            rows[found.rows] = torch.cat([score, found.features[:, 0] - self.centre], 1)
        return torch.cat(rows.chunk(2), 1)

    def evidence(self, query: Tensor, spelling: Spelling) -> Iterator[Evidence]:
        """A group of features is taken away by giving it the values of a middling candidate on the shortlist."""
        yield from self.base.evidence(query, spelling)
        (found,) = self.shortlists(query[:1], query[1:2])
        own = found.features[(found.asked.candidates == query[2]) & found.learnable][None]
        if not own.numel():
            return
        middling, start = found.features.median(1).values, 0
        for group, size in self.groups.items():
            without, columns, start = own.clone(), slice(start, start + size), start + size
            without[..., columns] = middling[:, columns]
            if group != "scores":
                effect = float(self.change(own, query[1:2]) - self.change(without, query[1:2]))
                yield Evidence(group, in_words(group, self.facts.index, query, self.units, spelling), effect)

    def cross_validated(self, triples: Tensor) -> Iterator[tuple[Self, Tensor]]:
        if not self.helps:
            yield from super().cross_validated(triples)
            return
        for fold, ranker in enumerate(self.rankers):
            other = self.on(self.facts)
            other.rankers = nn.ModuleList([ranker])
            yield other, fold_of(triples) == fold

    def on(self, facts: Facts) -> Self:
        other = super().on(facts)
        other.base = self.base.on(facts)
        return other

    def over(self, base: KGModel) -> Self:
        """The same reranker over another model of the same kind, which must be `ready`."""
        other = super().on(base.facts)
        other.base, other.units = base, _units(base)
        return other

    @property
    def det(self) -> DET | None:
        return self.base.det

    @torch.no_grad()
    def refresh(self) -> None:
        self.base.refresh()
        self.units = [] if self.training else _units(self.base)


@torch.no_grad()
def _units(model: KGModel) -> list[Tensor]:
    return [F.normalize(table - table.mean(0), dim=1) for table, _ in model.embedded()]


def fold_of(triples: Tensor) -> Tensor:
    """By a hash of the two entities, so that all queries on one pair are in one fold."""
    low, high = triples[:, ::2].aminmax(dim=1)
    return (low * 7919 + high * 104_729) % 1013 % FOLDS
