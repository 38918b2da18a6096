"""The likeliest facts that a graph lacks, and how often such guesses prove right."""

import pandas as pd
import torch
from torch import Tensor

from det.kg.index import forward_triples
from det.kg.known import without_known
from det.kg.models.features import room
from det.kg.models.reranker import SHORTLIST, Reranked
from det.kg.ranking import queries_at_once
from det.kg.task import KGTask

_QUERIES = 3000  # the fewest that are asked: those with the most room for an answer
_RELATIONS = 24  # the most that are asked of one entity
_JUDGED = 600  # the fewest candidates that get a probability
_WINDOW = 50  # the fewest guesses that a hit rate is measured on


def missing_facts(task: KGTask, relations: list[int], top: int, tails: Tensor) -> pd.DataFrame:
    """The `top` of these `relations`, the likeliest first. `tails` masks the entities that may be a tail.

    The hit rate of a rank is measured by the same search on the training triples alone: it is the share of the guesses
    down to that rank that are held-out facts.
    """

    def search(model: Reranked, measuring: bool) -> list[Tensor]:
        queries, rooms = _promising(model, relations, max(_QUERIES, 3 * top), tails)
        return _likeliest(model, queries, rooms, max(_JUDGED, 3 * top), tails, measuring)

    table = _new_ones(task, *search(task.reranked.over(task.informed), measuring=False)).head(top)
    guesses = search(task.reranked, measuring=True)[0]
    hits = task.known.holds(*guesses.unbind(1)).cumsum(0).cpu()
    depth = torch.arange(1, len(table) + 1).clamp(min=_WINDOW).clamp(max=len(hits))
    return table.assign(hit_rate=(hits[depth - 1].double() / depth).numpy() if len(hits) else torch.nan)


def missing_about(task: KGTask, entity: int, top: int) -> pd.DataFrame:
    """The `top` with `entity` at either end, the likeliest first."""
    model = task.reranked.over(task.informed)
    relations = torch.arange(model.facts.index.relations, device=task.device)
    rooms = torch.stack([room(model.facts, relation)[1][entity] for relation in relations.tolist()])
    asked = rooms.topk(min(_RELATIONS, len(rooms))).indices.sort().values
    queries = torch.stack([torch.full_like(asked, entity), asked], 1)
    anyone = torch.ones(model.facts.index.entities, dtype=torch.bool, device=task.device)
    return _new_ones(task, *_likeliest(model, queries, rooms[asked], 4 * top, anyone, measuring=False)).head(top)


def _new_ones(task: KGTask, triples: Tensor, scores: Tensor, odds: Tensor) -> pd.DataFrame:
    new = ~task.known.holds(*triples.unbind(1))
    return task.graph.spelt(triples[new]).assign(
        score=scores[new].double().cpu().numpy(), probability=odds[new].double().sigmoid().cpu().numpy()
    )


@torch.no_grad()
def _likeliest(
    model: Reranked, queries: Tensor, rooms: Tensor, count: int, tails: Tensor, measuring: bool
) -> list[Tensor]:
    """`count` answers that the model's graph lacks, as triples with their scores and log-odds, the likeliest first."""
    index, forward = model.facts.index, model.facts.index.relations // 2
    found, rates = [], []
    for batch, size in zip(queries.split(queries_at_once(index)), rooms.split(queries_at_once(index)), strict=True):
        source, relation = batch.T.contiguous()
        # About how many missing facts each candidate stands for, on a log scale.
        rate = without_known(index, source, relation, model(source, relation) + size.log()[:, None])
        rate.masked_fill_((relation < forward)[:, None] & ~tails, -torch.inf)
        best, answers = rate.topk(min(SHORTLIST, index.entities))
        rows = torch.cat([batch[:, None].expand(-1, answers.size(1), -1), answers[..., None]], 2)
        found.append(rows[best.isfinite()])
        rates.append(best[best.isfinite()])
    rows, rate = torch.cat(found), torch.cat(rates)
    if measuring:  # our own split cannot have held these out
        possible = ~model.facts.gives_away(*rows.unbind(1))
        rows, rate = rows[possible], rate[possible]
    triples = forward_triples(rows[rate.topk(min(count, len(rate))).indices], forward).unique(dim=0)
    scores, odds = model.judged(triples)
    order = odds.argsort(descending=True, stable=True)
    return [triples[order], scores[order], odds[order]]


def _promising(model: Reranked, relations: list[int], count: int, tails: Tensor) -> tuple[Tensor, Tensor]:
    """Rows (source, relation), in both directions, with their room for an answer. They come sorted by relation."""
    forward, queries, rooms = model.facts.index.relations // 2, [], []
    for relation in [*relations, *(number + forward for number in relations)]:
        own = room(model.facts, relation)[1] * (tails | (relation < forward))
        size, source = own.topk(min(count, int(own.count_nonzero())))
        queries.append(torch.stack([source, torch.full_like(source, relation)], 1))
        rooms.append(size)
    sizes = torch.cat(rooms)
    chosen = sizes.topk(min(count, len(sizes))).indices.sort().values
    return torch.cat(queries)[chosen], sizes[chosen]
