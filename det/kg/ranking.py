"""The evaluation protocol: filtered, realistic ranks among all entities."""

from collections.abc import Callable

import torch
from torch import Tensor

from det.core.threads import sharing_cores
from det.errors import DetError
from det.kg.index import TripleIndex
from det.nn.functional import numbers_at_once


@torch.no_grad()
def filtered_ranks(score: Callable[[Tensor, Tensor], Tensor], queries: Tensor, known: TripleIndex) -> Tensor:
    """Rank the answer of each row (source, relation, answer) of `queries`.

    `score(source, relation)` gives [B, entities]. Every other answer in `known` is left out. A tie takes the
    mean of its best and worst rank, which PyKEEN calls realistic.
    """
    order = (queries[:, 1] * known.entities + queries[:, 0]).argsort()  # so that a chunk has few distinct queries
    ranks = []
    with sharing_cores() as adjust_threads:
        for batch in queries[order].split(queries_at_once(known)):
            ranks.append(_ranks(score, batch, known))
            adjust_threads()
    if (found := torch.cat(ranks)[order.argsort()].cpu()).isnan().any():
        raise DetError("the model gives NaN or infinite scores, so it cannot be ranked")
    return found


def _ranks(score: Callable[[Tensor, Tensor], Tensor], batch: Tensor, known: TripleIndex) -> Tensor:
    """NaN where a score is."""
    source, relation, answer = batch.unbind(1)
    distinct, slot = (relation * known.entities + source).unique_consecutive(return_inverse=True)
    with torch.autocast(batch.device.type, enabled=False):
        scores = score(distinct % known.entities, distinct // known.entities).float()[slot]
    margins = scores - scores.gather(1, answer[:, None])
    sound = ~margins.sum(1).isnan()
    margins[known.answers(source, relation)] = -1
    margins.scatter_(1, answer[:, None], 0)
    # Another entity adds 1 to the rank if above, 1/2 if tied and 0 if below: that is (sign + 1) / 2.
    return ((margins.sign_().sum(1).double() + known.entities + 1) / 2).where(sound, torch.nan)


def queries_at_once(index: TripleIndex) -> int:
    """A chunk reads the whole entity table, which only pays with several queries."""
    return max(16, numbers_at_once(index.degree.device) // index.entities)


def rank_metrics(ranks: Tensor) -> dict[str, float]:
    """MRR, mean rank and Hits@k."""
    ranks = ranks.double()
    hits = {f"hits@{k}": (ranks <= k).double().mean().item() for k in (1, 3, 10)}
    return {"mrr": ranks.reciprocal().mean().item(), "mr": ranks.mean().item(), **hits, "queries": ranks.numel()}
