"""The fetching loss: Equation 5."""

import torch
import torch.nn.functional as F
from torch import Tensor

from det.nn.neighbors import Neighbors
from det.nn.operators import Operator

_CENTRES, _REMOTE = 2048, 2  # the nodes that `graph_fetching_loss` samples, and the negatives of each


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

        mean_j softplus(-f_s(x, local_j)) + mean_k softplus(f_s(x, remote_k))

    `local` is the node and (a sample of) its graph neighbours. `remote` is a sample of other nodes.
    """
    scores = operator(x[:, None], torch.cat([local.states, remote.states], 1))[:, 0].float()
    near, far = scores.split([local.mask.size(1), remote.mask.size(1)], 1)
    return (_masked_mean(F.softplus(-near), local.mask) + _masked_mean(F.softplus(far), remote.mask)).mean()


def graph_fetching_loss(operator: Operator, x: Tensor, edge_index: Tensor, adjacency: Adjacency) -> Tensor:
    """`fetching_loss` for random nodes of `x` [N, width]. `edge_index` has both directions, sorted by its first row."""
    drawn = torch.randint(len(x), (_CENTRES, 1 + _REMOTE), device=x.device)
    centre, remote_ids = drawn[:, 0], drawn[:, 1:]
    first, last = torch.searchsorted(edge_index[0].contiguous(), torch.stack([centre, centre + 1]))
    edge = first + (torch.rand(len(centre), device=x.device) * (last - first)).long()
    near = torch.stack([centre, F.pad(edge_index[1], (0, 1))[edge]], 1)
    local = Neighbors(F.embedding(near, x), torch.stack([last >= first, last > first], 1))
    remote = Neighbors(F.embedding(remote_ids, x), adjacency.remote(centre[:, None], remote_ids))
    return fetching_loss(operator, local.states[:, 0], local, remote)


def _masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum(1) / mask.sum(1).clamp(min=1)
