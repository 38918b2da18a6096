"""Semantic neighbour fetching: the loss (Equation 5) and the search (Equation 6)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from det.nn.functional import normalize
from det.nn.neighbors import Neighbors
from det.nn.operators import Operator

_CHUNK = 2**22  # the most numbers that one step of the search holds


class Adjacency:
    """Tells remote pairs of nodes from linked ones, with no N x N matrix. `edge_index` has both directions."""

    def __init__(self, edge_index: Tensor, nodes: int) -> None:
        own = torch.arange(nodes, device=edge_index.device)
        self.nodes = nodes
        self.pairs = torch.cat([edge_index[0] * nodes + edge_index[1], own * nodes + own]).unique()

    def remote(self, a: Tensor, b: Tensor) -> Tensor:
        """Whether `a` and `b` are different nodes with no edge between them."""
        pair = a * self.nodes + b
        return self.pairs[torch.searchsorted(self.pairs, pair)] != pair


def fetching_loss(operator: Operator, x: Tensor, local: Neighbors, remote: Neighbors) -> Tensor:
    """Equation 5, in logistic form: f_s should be high from `x` [B, width] to `local`, and low to `remote`.

    `local` is the node and (a sample of) its graph neighbours. `remote` is a sample of other nodes.
    """
    scores = operator(x[:, None], torch.cat([local.states, remote.states], 1))[:, 0].float()
    near, far = scores.split([local.mask.size(1), remote.mask.size(1)], 1)
    return (_masked_mean(F.softplus(-near), local.mask) + _masked_mean(F.softplus(far), remote.mask)).mean()


@torch.no_grad()
def semantic_search(operator: Operator, x: Tensor, edge_index: Tensor, top: int, shortlist: int = 0) -> Tensor:
    """Equation 6: each node's `top` best-scoring nodes, less itself and its graph neighbours.

    `x` is [N, width], and an edge of `edge_index` [2, E] excludes its ends from each other. The result is
    [N, top], best first, with -1 where a node has too few remote nodes. By default the search is exact.
    With a `shortlist`, a matrix product picks that many candidates and the operator ranks only those.
    """
    nodes, width = x.shape
    x = normalize(x)
    own = torch.arange(nodes, device=x.device)
    pairs = torch.cat([edge_index, edge_index.flip(0), own.expand(2, -1)], 1)
    source, target = pairs[:, pairs[0].argsort()]
    candidates = min(max(shortlist, top), nodes) if shortlist else nodes
    rows = max(1, _CHUNK // max(nodes, candidates * width))
    starts = torch.arange(0, nodes + rows, rows, device=x.device)
    bounds = torch.searchsorted(source.contiguous(), starts).tolist()

    found = torch.full((nodes, top), -1, device=x.device)
    for chunk, start in enumerate(range(0, nodes, rows)):
        centres, edges = x[start : start + rows], slice(bounds[chunk], bounds[chunk + 1])
        scores = operator.project(centres) @ x.T if shortlist else operator.compare(centres, x, 1)[0]
        scores[source[edges] - start, target[edges]] = -torch.inf
        ids = own.expand_as(scores)
        if shortlist:
            rough, ids = scores.topk(candidates, sorted=False)
            scores = operator.compare(centres[:, None], x[ids], 1)[:, 0, 0].masked_fill(rough.isinf(), -torch.inf)
        best, order = scores.topk(min(top, nodes))
        found[start : start + rows, : order.size(1)] = ids.gather(1, order).masked_fill(best.isinf(), -1)
    return found


def _masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum(1) / mask.sum(1).clamp(min=1)
