"""The ways to tell an encoder whom each node attends to.

| Layout       | `x`            | Suits                          | Attention weights |
|--------------|----------------|--------------------------------|-------------------|
| `Neighbors`  | [B, width]     | a batch of centres, in a KG    | [B, heads, K]     |
| `edge_index` | [N, width]     | every node of one sparse graph | [E, heads]        |
| `AllPairs`   | [B, n, width]  | a batch of small graphs        | [B, heads, n, n]  |

As in torch_geometric, a column (j, i) of `edge_index` [2, E] lets node i attend to node j.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Neighbors(NamedTuple):
    """Up to K neighbours for each of B centre nodes. With S below B, each B / S centres in a row share their states."""

    states: Tensor  # [S, K, width], of about unit scale
    mask: Tensor  # [B, K], false for padding


class AllPairs(NamedTuple):
    """Each node attends to every node of its own graph, which is padded to n nodes."""

    mask: Tensor  # [B, n], false for padding
    bias: Tensor | None = None  # [B, heads, n, n], added to the structural encoder's scores


class TypedEdges(NamedTuple):
    """An `edge_index` whose edges differ in kind. Each shifts its key, and scales and shifts its value."""

    edge_index: Tensor
    scale: Tensor  # [E, width]
    shift: Tensor  # [E, width]


Neighborhood = Neighbors | AllPairs | TypedEdges | Tensor


def as_edges(ids: Tensor) -> Tensor:
    """The edge index from each of `ids` [N, K] to the node of its row. An id of -1 is none."""
    return torch.stack([ids[ids >= 0], (ids >= 0).nonzero()[:, 0]])


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Softmax over the last axis where `mask` holds. A row with nothing left is all zeros."""
    return scores.masked_fill(~mask, torch.finfo(scores.dtype).min).softmax(-1) * mask


def attend_all_pairs(scores: Tensor, values: Tensor, pairs: AllPairs) -> tuple[Tensor, Tensor]:
    """Sum `values` [B, heads, n, size] by a softmax of `scores` [B, heads, n, n] over the nodes that are no padding."""
    padding = -1e9 * ~pairs.mask[:, None, None].expand(-1, 1, scores.size(2), -1)  # whole rows are added faster
    scores = scores.float().add_(padding)
    weights = (scores if pairs.bias is None else scores.add_(pairs.bias)).softmax(-1)
    return (weights @ values).transpose(1, 2).flatten(2), weights


def attend_edges(scores: Tensor, values: Tensor, target: Tensor, nodes: int) -> tuple[Tensor, Tensor]:
    """Sum `values` [E, heads, size] by a softmax of `scores` [E, heads] over the edges into each node."""
    scores = scores.float()
    zeros = scores.new_zeros(nodes, values.size(1))
    top = zeros.scatter_reduce(0, target[:, None].expand_as(scores), scores.detach(), "amax", include_self=False)
    weights = (scores - top.index_select(0, target)).exp()
    weights = weights / zeros.index_add(0, target, weights).index_select(0, target)
    messages = (weights[..., None] * values).flatten(1)
    total = messages.new_zeros(nodes, messages.size(1))
    return total.scatter_add(0, target[:, None].expand_as(messages), messages), weights
