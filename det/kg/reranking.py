"""Teaching the reranker on validation triples. No test triple comes near it, not even as a filter."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from det.core import optim
from det.kg.index import TripleIndex, both_directions
from det.kg.models.reranker import FOLDS, Ranker, Reranked, fold_of
from det.kg.models.softmax import NEVER

_BATCH, _PASSES, _MOST_STEPS = 64, 5, 800
_LR, _DECAY = 0.01, 0.1


class Lessons(NamedTuple):
    """Validation queries with their shortlists. The first five have a row for each distinct query."""

    features: Tensor  # [Q, K, features], less their means
    chances: Tensor  # [Q, K + 1]: log-probabilities before reranking. The last is that of all other entities.
    true: Tensor  # [Q, K + 1]: the validation answers
    candidates: Tensor  # [Q, K]
    relation: Tensor
    query: Tensor  # for each answer, its query
    place: Tensor  # its place on the shortlist, or K
    fold: Tensor


@torch.no_grad()
def lessons_of(model: Reranked, triples: Tensor) -> Lessons:
    """Also sets the model's `centre`."""
    index = model.facts.index
    queries = both_directions(triples, index.relations // 2)
    distinct, query = queries[:, :2].unique(dim=0, return_inverse=True)
    parts = []
    for found in model.shortlists(*distinct.T.contiguous()):
        candidates, learnable = found.asked.candidates, found.learnable
        own = found.chances.gather(1, candidates).exp()
        lacking = ~index.holds(found.asked.source[:, None], distinct[found.rows, 1:], candidates)
        others = (1 - (own * lacking).nan_to_num().sum(1, keepdim=True)).clamp(min=1e-6)
        chances = torch.cat([found.chances.gather(1, candidates).where(learnable, NEVER), others.log()], 1)
        parts.append((found.rows, found.features.half(), chances, candidates))
    rows, features, chances, candidates = map(torch.cat, zip(*parts, strict=True))
    query, (source, relation) = rows.argsort()[query], distinct[rows].T

    model.centre = features.mean((0, 1), dtype=torch.float)
    held_out = TripleIndex(triples, index.entities, index.relations // 2)
    true = F.pad(held_out.holds(source[:, None], relation[:, None], candidates), (0, 1))
    hit = (candidates[query] == queries[:, 2:]) & (chances[query, :-1] > NEVER)
    place = F.pad(hit, (0, 1), value=True).int().argmax(1)
    return Lessons(features.sub_(model.centre), chances, true, candidates, relation, query, place, fold_of(queries))


def teach(model: Reranked, lessons: Lessons) -> None:
    """The rankers are left out unless their cross-validated gain in MRR exceeds its standard error."""
    rankers, gains = cross_validate(lessons, model.facts.index.relations)
    for own, taught in zip(model.rankers, rankers, strict=True):
        own.load_state_dict(taught.state_dict())
    by_triple = gains.view(2, -1).mean(0)
    model.helps.fill_(len(by_triple) > 1 and bool(by_triple.mean() > by_triple.std() / len(by_triple) ** 0.5))


def cross_validate(lessons: Lessons, relations: int) -> tuple[list[Ranker], Tensor]:
    """A ranker for each fold, and what each answer gains in reciprocal rank from the one that has not seen it."""
    rankers, gains = [], torch.zeros_like(lessons.place, dtype=torch.float)
    for fold in range(FOLDS):
        ranker = Ranker(lessons.features.size(2), relations).to(gains.device)
        untaught = reciprocal_ranks(ranker, lessons, lessons.fold == fold)
        _fit(ranker, lessons, (lessons.fold != fold).nonzero()[:, 0])
        gains[lessons.fold == fold] = reciprocal_ranks(ranker, lessons, lessons.fold == fold) - untaught
        rankers.append(ranker)
    return rankers, gains


def _logits(ranker: Ranker, lessons: Lessons, answers: Tensor) -> Tensor:
    """[answers, K + 1], with the other validation answers of each query ruled out."""
    query = lessons.query[answers]
    change = F.pad(ranker(lessons.features[query].float(), lessons.relation[query]), (0, 1))
    others = lessons.true[query].scatter(1, lessons.place[answers, None], False)
    return lessons.chances[query] + change + NEVER * others


@torch.enable_grad()
def _fit(ranker: Ranker, lessons: Lessons, answers: Tensor) -> None:
    steps = min(_MOST_STEPS, _PASSES * len(answers) // _BATCH)
    optimizer = torch.optim.AdamW(ranker.parameters(), _LR, eps=optim.EPSILON, weight_decay=_DECAY, fused=True)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = _LR * (1 - step / steps)
        batch = answers[torch.randint(len(answers), (_BATCH,), device=answers.device)]
        optimizer.zero_grad()
        F.cross_entropy(_logits(ranker, lessons, batch), lessons.place[batch]).backward()
        optimizer.step()


@torch.no_grad()
def reciprocal_ranks(ranker: Ranker, lessons: Lessons, chosen: Tensor) -> Tensor:
    """On the shortlist. An answer that is not on it gets 0."""
    found = []
    for batch in chosen.nonzero()[:, 0].split(256):
        logits, place = _logits(ranker, lessons, batch), lessons.place[batch, None]
        ranks = (logits[:, :-1] >= logits.gather(1, place)).sum(1).clamp(min=1)
        found.append((place[:, 0] < lessons.candidates.size(1)) / ranks)
    return torch.cat(found)
