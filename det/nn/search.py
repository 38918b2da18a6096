"""Semantic search: Equation 6, exact or through a shortlist."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from det.nn.fetching import Adjacency
from det.nn.functional import normalize, numbers_at_once
from det.nn.operators import Operator

_GROUP = 32  # columns that `_top` first takes as one
_CLUSTER, _READ = 2000, 50  # nodes in a cluster of the quantized search, and the clusters that it reads for a node
Shortlists = Iterator[tuple[Tensor, Tensor, Tensor]]  # centres [B], their candidates [B, K], and which are remote


@torch.no_grad()
def semantic_search(
    operator: Operator, x: Tensor, edge_index: Tensor, top: int, shortlist: int = 0, quantized: bool = False
) -> Tensor:
    """Equation 6: each node's `top` best-scoring nodes, less itself and its graph neighbours.

    `x` is [N, width], and an edge of `edge_index` [2, E] excludes its ends from each other. The result is
    [N, top], best first, with -1 where a node has too few remote nodes. By default the search is exact.
    With a `shortlist`, a matrix product picks that many candidates and the operator ranks only those.
    If `quantized` as well, FAISS picks them, by an approximation of that product.
    """
    x = normalize(x.float())
    adjacency = Adjacency(torch.cat([edge_index, edge_index.flip(0)], 1), len(x))
    count = min(max(shortlist, top), len(x))
    if shortlist and quantized and len(x) >= 16:  # the values of a code
        shortlists = _quantized(operator, x, adjacency, count)
    else:
        shortlists = _scanned(operator, x, adjacency, count, exact=not shortlist)
    found = torch.full((len(x), top), -1, device=x.device)
    for centres, ids, remote in shortlists:
        scores = operator.compare(x[centres, None], x[ids], 1)[:, 0, 0].masked_fill(~remote, -torch.inf)
        best, order = scores.topk(min(top, count))
        found[centres, : order.size(1)] = ids.gather(1, order).masked_fill(best.isinf(), -1)
    return found


def _scanned(operator: Operator, x: Tensor, adjacency: Adjacency, count: int, exact: bool) -> Shortlists:
    """Score all pairs, a few rows at a time."""
    nodes, width = x.shape
    rows = max(1, numbers_at_once(x.device) // max(nodes, (nodes if exact else count) * width))
    starts = torch.arange(0, nodes + rows, rows, device=x.device) * nodes
    bounds = torch.searchsorted(adjacency.pairs, starts).tolist()  # of each chunk's linked pairs, in one read
    for number, centres in enumerate(torch.arange(nodes, device=x.device).split(rows)):
        scores = operator.compare(x[centres], x, 1)[0] if exact else operator.project(x[centres]) @ x.T
        linked = adjacency.pairs[bounds[number] : bounds[number + 1]] - starts[number]
        scores.view(-1).index_fill_(0, linked, -torch.inf)
        rough, ids = _top(scores, count)
        yield centres, ids, rough.isfinite()


def _top(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk` of each row, several times sooner: the best columns lie in the groups of columns with the best maxima."""
    groups = scores.size(1) // _GROUP
    if groups < 4 * count:
        return scores.topk(count, sorted=False)
    best = scores[:, : groups * _GROUP].unflatten(1, (_GROUP, groups)).amax(1).topk(count, sorted=False).indices
    members = (best[..., None] + groups * torch.arange(_GROUP, device=best.device)).flatten(1)
    left_over = torch.arange(groups * _GROUP, scores.size(1), device=best.device).expand(len(best), -1)
    columns = torch.cat([members, left_over], 1)
    values, places = scores.gather(1, columns).topk(count, sorted=False)
    return values, columns.gather(1, places)


def _quantized(operator: Operator, x: Tensor, adjacency: Adjacency, count: int) -> Shortlists:
    """Score the nodes of the nearest clusters, by codes of 4 bits for every two coordinates.

    Embeddings spread over all directions, so many clusters have to be read. Graph neighbours take up places in a list.
    """
    import faiss

    (nodes, width), keys = x.shape, x.cpu().numpy()
    layout = f"IVF{max(1, nodes // _CLUSTER)},PQ{width if width % 2 else width // 2}x4fs"
    index: Any = faiss.index_factory(width, layout, faiss.METRIC_INNER_PRODUCT)
    index.nprobe = _READ
    index.cp.min_points_per_centroid = index.pq.cp.min_points_per_centroid = 1  # or it warns on a small graph
    index.train(keys)
    index.add(keys)
    for chunk in torch.arange(nodes, device=x.device).split(2**14):
        found = torch.from_numpy(index.search(operator.project(x[chunk]).cpu().numpy(), count)[1]).to(x.device)
        rows = max(1, numbers_at_once(x.device) // (count * width))
        for centres, ids in zip(chunk.split(rows), found.split(rows), strict=True):
            yield centres, ids, (ids >= 0) & adjacency.remote(centres[:, None], ids.clamp(min=0))
