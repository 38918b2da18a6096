"""Triples that give each other away: mirrors, and those of relations that repeat or invert each other."""

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

_IMPLIED = 0.8  # the share of one relation's pairs that another must have too


def tied_relations(triples: Tensor, relations: int) -> Tensor:
    """For each relation, the first of its group. Two are tied if most of one's pairs have the other, either way."""
    pair = _pairs(triples).unique(return_inverse=True)[1]
    cells = (triples[:, 1] * len(triples) + pair).unique().numpy()
    has = coo_array((np.ones(len(cells)), np.divmod(cells, len(triples))), (relations, len(triples))).tocsr()
    shared = (has @ has.T).tocoo()
    tied = shared.data >= _IMPLIED * shared.diagonal()[shared.row]
    graph = coo_array((shared.data[tied], (shared.row[tied], shared.col[tied])), shared.shape)
    group = torch.from_numpy(connected_components(graph, directed=False)[1]).long()
    return torch.full_like(group, relations).scatter_reduce_(0, group, torch.arange(relations), "amin")[group]


def keys_of(triples: Tensor, ties: Tensor) -> Tensor:
    """[T, 3]: triples that give each other away share a row."""
    return torch.stack([ties[triples[:, 1]], *triples[:, ::2].aminmax(dim=1)], 1)


def given_away(triples: Tensor, facts: Tensor, ties: Tensor) -> Tensor:
    """Whether each of `triples` shares its key with one of `facts`."""
    both = torch.cat([triples, facts])
    key = _pairs(both).unique(return_inverse=True)[1] * len(ties) + ties[both[:, 1]]
    return torch.isin(key[: len(triples)], key[len(triples) :])


def _pairs(triples: Tensor) -> Tensor:
    low, high = triples[:, ::2].aminmax(dim=1)
    return low * (1 + high.max()) + high
