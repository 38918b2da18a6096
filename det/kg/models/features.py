"""What the reranker knows of a candidate answer. None of it is an entity's identity.

Each function takes the queries of one relation, with K candidates each, and gives a list of [B, K] features.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from det.kg.facts import Facts
from det.kg.index import TripleIndex, sparse_matrix
from det.kg.models.base import Embedded

_FLOOR = -25.0  # of a log-probability
_SAMPLE = 48  # edges of an entity, or answers of a query, that are looked at
_RIVALS = 512  # entities against which the source is scored in the reverse query
_TEMPERATURES = 0.05, 0.15  # of the softmax that picks the voters
_NEVER = 1e-3  # stands for a share of 0, which has no logarithm
_UNUSUAL = 0.05  # a share of like entities below which a relation, or a second answer, counts against a triple
_CHUNK = 2048  # reverse queries
_STANDING_SCALES = 2, 2, 3, 3


class Asked(NamedTuple):
    source: Tensor  # [B]
    relation: int
    candidates: Tensor  # [B, K]
    places: Tensor  # [B, K]: their ranks before reranking, from 1

    def given_away(self, facts: Facts) -> Tensor:
        return facts.gives_away(self.source[:, None], self.source.new_tensor(self.relation), self.candidates)

    def of_source(self, values: Tensor) -> Tensor:
        """[B, K], from a value for each entity."""
        return values[self.source, None].expand_as(self.candidates)


class _Standing(NamedTuple):
    """What an entity has of one relation, in logarithms. As features, they are divided by `_STANDING_SCALES`."""

    answers: Tensor  # of one more than their number
    degree: Tensor  # likewise
    typical: Tensor  # this and the next are those of `room`
    lacking: Tensor


def group_sizes(opinions: int, tables: int) -> dict[str, int]:
    """How many features each group has, over a model with so many opinions and tables of embeddings."""
    return {
        "scores": 1 + 2 * opinions,
        "reverse": 3 * tables,
        "votes": 4 + 4 * tables,
        "walks": 2,
        "ends": 9,
        "linked": 1,
    }


def features(facts: Facts, asked: Asked, opinions: list[Tensor], tables: list[Embedded], units: list[Tensor]) -> Tensor:
    """[B, K, features], in the order of `group_sizes`.

    `opinions` are [B, entities] log-probabilities, and `units` the `tables`, centred and of unit length.
    """
    walks = _walks(facts, asked.source)
    columns = [
        *_scores(asked, opinions),
        *(column for table in tables for column in _reverse(facts.index, asked, table)),
        *_votes(facts.index, asked, units, walks[:2]),
        *((1e4 * chance.gather(1, asked.candidates)).log1p() / 4 for chance in walks[1:]),
        *_ends(facts, asked),
        (facts.links(asked.source[:, None], asked.candidates) & ~asked.given_away(facts)).float(),
    ]
    return torch.stack(columns, 2)


def _scores(asked: Asked, opinions: list[Tensor]) -> list[Tensor]:
    columns = [asked.places.log() / 2]
    for opinion in opinions:
        own = opinion.gather(1, asked.candidates).clamp(min=_FLOOR)
        columns += [own / 4, (own - opinion.amax(1, keepdim=True).clamp(min=_FLOOR)) / 4]
    return columns


def _reverse(index: TripleIndex, asked: Asked, embedded: Embedded) -> list[Tensor]:
    """The score of each candidate, and that of the source when the candidate is asked: as it is, and among rivals."""
    table, source = embedded.table, asked.source
    rivals = index.source[index.relation == asked.relation].unique_consecutive()
    rivals = rivals[:: 1 + len(rivals) // _RIVALS]
    distinct, slot = asked.candidates.unique(return_inverse=True)
    inverse = index.inverse(torch.full_like(distinct, asked.relation))
    states = torch.cat(list(map(embedded.ask, distinct.split(_CHUNK), inverse.split(_CHUNK))))
    back = torch.bmm(states[slot], table[source, :, None])[..., 0]
    level = torch.logaddexp((states @ table[rivals].T).logsumexp(1)[slot], back)
    forth = torch.bmm(table[asked.candidates], embedded.ask(source, torch.full_like(source, asked.relation))[..., None])
    return [forth[..., 0] / 4, back / 4, (back - level).clamp(min=_FLOOR) / 4]


def _votes(index: TripleIndex, asked: Asked, units: list[Tensor], walks: list[Tensor]) -> list[Tensor]:
    """Entities that are like the source vote, each for its own answers. And is a candidate like the source's own?

    Voters are alike by their edges, by their answers, by being near in `walks`, or by their embeddings.
    """
    source, own = asked.source, index.relation == asked.relation
    voters, voter, answers = index.source[own].unique_consecutive(return_inverse=True, return_counts=True)
    ballots = sparse_matrix(index.target[own], voter, answers[voter].rsqrt(), (index.entities, len(voters)))
    others = voters != source[:, None]

    def tally(weights: Tensor) -> Tensor:
        weights = F.normalize(weights * others, p=1, dim=1)
        return (1e3 * (ballots @ weights.T).T.gather(1, asked.candidates)).log1p() / 4

    known, exists = index.sample_answers(source, torch.full_like(source, asked.relation), _SAMPLE, random=False)
    by_edges = _sharing(index, *index.edges(source, _SAMPLE, random=False))
    by_answers = _sharing(index, torch.full_like(known, asked.relation), known, exists)
    columns = [tally(shared[:, voters].square()) for shared in (by_edges, by_answers)]
    columns += [tally(chance[:, voters]) for chance in walks]
    for unit in units:
        likeness = unit[source] @ unit[voters].T
        columns += [tally(((likeness - 1) / temperature).exp()) for temperature in _TEMPERATURES]
        like_known = unit[asked.candidates] @ unit[known].mT * exists[:, None]
        columns += [2 * like_known.amax(2), 2 * like_known.sum(2) / exists.sum(1, keepdim=True).clamp(min=1)]
    return columns


def _sharing(index: TripleIndex, relations: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
    """[B, entities]: how many of these [B, E] edges each entity has too. A common edge counts for little."""
    targets, inverse = targets.flatten(), index.inverse(relations.flatten())
    sharers, exists = index.sample_answers(targets, inverse, _SAMPLE, random=False)
    weights = exists * (mask.flatten() * index.answer_range(targets, inverse)[1].clamp(min=1).rsqrt())[:, None]
    shared = weights.new_zeros(len(mask), index.entities)
    return shared.scatter_add_(1, sharers.view(len(mask), -1), weights.view(len(mask), -1))


def _walks(facts: Facts, source: Tensor) -> list[Tensor]:
    """[B, entities] each: where a random walk is after one, two and three steps, if it has not come back."""
    index = facts.index
    query, rows = index.some_edges(source, index.degree[source], random=False)
    one = torch.zeros(index.entities, len(source), device=source.device)
    one.index_put_((index.target[rows], query), 1 / index.degree[source][query], accumulate=True)
    two = facts.random_step @ one
    two[source, torch.arange(len(source), device=source.device)] = 0
    return [one.T, two.T, (facts.random_step @ two).T]


def _ends(facts: Facts, asked: Asked) -> list[Tensor]:
    """What each end has already, and whether the two are the same."""
    forth, back = asked.relation, int(facts.index.inverse(torch.tensor(asked.relation)))
    columns = [asked.of_source(values) for values in _standing(facts, forth)]
    columns += [values[asked.candidates] for values in _standing(facts, back)]
    return [*columns, (asked.candidates == asked.source[:, None]).float()]


def misfit(groups: dict[str, int], features: Tensor) -> Tensor:
    """From one candidate's `features`: log-odds against it, if the relation is all but unknown for such a source, or
    if the source has an answer and hardly any has two."""
    ends = features.split(list(groups.values()), -1)[list(groups).index("ends")]
    source = _Standing(*(scale * ends[..., column] for column, scale in enumerate(_STANDING_SCALES)))
    has_answer = source.answers.expm1().round() > 0
    log_shares = torch.stack([source.typical, source.lacking.where(has_answer, 0)])
    return 2 * (log_shares - math.log(_UNUSUAL)).clamp(max=0).sum(0)


def _standing(facts: Facts, relation: int) -> list[Tensor]:
    typical, lacking = room(facts, relation)
    logs = _Standing(facts.counts.column(relation).log1p(), facts.index.degree.log1p(), typical.log(), lacking.log())
    return [log / scale for log, scale in zip(logs, _STANDING_SCALES, strict=True)]


def room(facts: Facts, relation: int) -> tuple[Tensor, Tensor]:
    """For each entity: how usual `relation` is beside its relations, and how many answers to it it may lack.

    The second supposes that as many facts are missing as are known. An entity with a single answer has room as far as
    others have several, and one with none as far as the relation is usual for it.
    """
    counts, answers = facts.counts, facts.counts.column(relation)
    lone = (answers == 1).sum() / answers.sum().clamp(min=1)
    both = counts.relation.bincount((answers > 0)[counts.entity].float(), facts.index.relations)
    shares = (both / counts.relation.bincount(minlength=len(both)).clamp(min=1) + _NEVER).log()
    typical = (counts.entity.bincount(shares[counts.relation], len(answers)) / counts.kinds.clamp(min=1)).exp()
    return typical, torch.where(answers == 0, typical * lone, answers - lone * (answers == 1)) + _NEVER
