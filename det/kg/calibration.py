"""Teaching the reranker's last layer the probability that a triple is true.

Its true triples are validation triples. Its false ones are equally many, and of the kinds that people ask about.
They are drawn with the CPU's random numbers, so that a run gives the same probabilities on any device.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from det.core.data import fixed_sample
from det.kg.index import TripleIndex, both_directions, forward_triples
from det.kg.models.reranker import Reranked
from det.kg.ranking import queries_at_once

_TRIPLES = 2000  # the most true ones, and the most false ones of each kind
_DRAWS = 200  # the fewest false ones of each kind
# Each kind's share among the false.
_KINDS = {"plausible": 0.5, "typical": 0.3, "near": 0.1, "random": 0.05, "loop": 0.05}
_GIVEN = 0.8  # the share of a user's false triples, if there are any
_SHARED, _OWN = 3.0, 2.0  # penalties on the weights that all relations share, and on each relation's own


@torch.no_grad()
def calibrate(model: Reranked, valid: Tensor, negatives: Tensor | None = None) -> None:
    true = valid[fixed_sample(len(valid), _TRIPLES).to(valid.device)]
    held_out = TripleIndex(valid, model.facts.index.entities, model.facts.index.relations // 2)
    false = _false_triples(model, true.repeat(-(-_DRAWS // len(true)), 1), held_out)
    # A kind counts for less where most of its draws were facts: the rest are then likely to be missing facts too.
    weights = [torch.full((len(false[kind]),), share) for kind, share in _KINDS.items()]
    triples, against = torch.cat([true, *(false[kind] for kind in _KINDS)]), F.normalize(torch.cat(weights), p=1, dim=0)
    if negatives is not None:
        given = negatives[fixed_sample(len(negatives), _TRIPLES).to(valid.device)]
        triples = torch.cat([triples, given])
        against = torch.cat([(1 - _GIVEN) * against, torch.full((len(given),), _GIVEN / len(given))])
    signed = torch.cat([torch.ones(len(true)), -len(true) * against])
    x = model.centre.new_empty(len(triples), len(model.judge.shared) - 1)
    for form, chosen in model.cross_validated(triples):
        x[chosen] = form.testimony(triples[chosen])
    _fit(model, x, triples[:, 1], signed.to(x.device))


def _false_triples(model: Reranked, true: Tensor, held_out: TripleIndex) -> dict[str, Tensor]:
    """Each true triple, with its head or tail swapped for another entity. None is a training or validation fact."""
    index, forward = model.facts.index, model.facts.index.relations // 2
    turn = torch.arange(len(true))
    source, relation, answer = both_directions(true, forward)[turn + torch.randint_like(turn, 2) * len(true)].unbind(1)
    swaps = {
        "plausible": _drawn_by_score(model, source, relation),
        "typical": _drawn_by_frequency(index, relation),
        "near": _drawn_among(index.target, index.first[answer], index.degree[answer]),
        "random": torch.randint(index.entities, source.shape).to(source.device),
        "loop": source,
    }
    false = {}
    for kind, other in swaps.items():
        rows = torch.stack([source, relation, other], 1)
        is_fact = index.holds(source, relation, other) | held_out.holds(source, relation, other)
        false[kind] = forward_triples(rows[~is_fact & ~model.facts.gives_away(source, relation, other)], forward)
    return false


def _drawn_by_score(model: Reranked, source: Tensor, relation: Tensor) -> Tensor:
    """What the model itself might answer. A few of those are true facts that the data lacks."""
    index, drawn = model.facts.index, []
    for query in zip(*(part.split(queries_at_once(index)) for part in (source, relation)), strict=True):
        scores = model(*query)
        scores[index.answers(*query)] = scores.min() - 100
        drawn.append(scores.softmax(1).cpu().multinomial(1)[:, 0])
    return torch.cat(drawn).to(source.device)


def _drawn_by_frequency(index: TripleIndex, relation: Tensor) -> Tensor:
    """The answer of another fact of each relation."""
    order, counts = index.relation.cpu().argsort(), index.relation.bincount(minlength=index.relations)
    return _drawn_among(index.target[order], (counts.cumsum(0) - counts)[relation], counts[relation])


def _drawn_among(entities: Tensor, first: Tensor, count: Tensor) -> Tensor:
    """One of `entities` for each range of `count` places from `first`."""
    offset = (torch.rand(first.shape).to(first.device) * count).long()
    return entities[(first + offset).clamp(max=len(entities) - 1)]


def _fit(model: Reranked, x: Tensor, relation: Tensor, signed: Tensor) -> None:
    """A logistic regression. A row's weight is the size of `signed`, and it is true if that is positive."""
    mean, spread = x.mean(0), 2 * x.std(0, correction=0) + 0.1
    judge, start, x = model.judge, model.prior(x), (x - mean) / spread
    weights = [judge.shared.zero_().requires_grad_(), judge.own.zero_().requires_grad_()]
    optimizer = torch.optim.LBFGS(weights, max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        odds, is_true = start + judge(x, relation), (signed > 0).float()
        fit = F.binary_cross_entropy_with_logits(odds, is_true, signed.abs(), reduction="sum")
        total = fit + _SHARED * judge.shared.square().sum() / len(judge.shared) + _OWN * judge.own.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    optimizer.zero_grad()
    for weight in weights:  # which now take the features as they come
        weight.requires_grad_(False)
        weight[..., :-1] /= spread
        weight[..., -1] -= weight[..., :-1] @ mean
