"""Triples that give each other away: mirrors, and those of relations that repeat or invert each other."""

import numpy as np
import pandas as pd
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

_IMPLIED = 0.8  # the share of one relation's pairs that another must have too


def tied_relations(triples: Tensor, relations: int) -> Tensor:
    """For each relation, the one that leads its group. A relation follows another that most of its pairs have too.

    It follows only one, and where each implies the other the earlier leads. So a new, rare relation changes no group.
    """
    pair = _pairs(triples).unique(return_inverse=True)[1]
    cells = (triples[:, 1] * len(triples) + pair).unique().numpy()
    has = coo_array((np.ones(len(cells)), np.divmod(cells, len(triples))), (relations, len(triples))).tocsr()
    shared = (has @ has.T).tocoo()
    implies, is_implied = (shared.data >= _IMPLIED * shared.diagonal()[side] for side in (shared.row, shared.col))
    follows = implies & (~is_implied | (shared.col < shared.row))
    own, leader = np.arange(relations), np.full(relations, relations)
    np.minimum.at(leader, shared.row[follows], shared.col[follows])
    leads = leader == relations
    links = coo_array((np.ones(relations), (own, np.where(leads, own, leader))), (relations, relations))
    group = connected_components(links, directed=False)[1]
    return torch.tensor(pd.Series(~leads).groupby(group).transform("idxmin").to_numpy())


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
