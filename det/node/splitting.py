"""Splitting the labelled nodes of a user's graph."""

from collections.abc import Sequence

import pandas as pd
import torch
from torch import Tensor

from det.core.data import split_by_keys

TRAIN, VALID, TEST = range(3)


def completed(given: Tensor, labelled: Tensor, keys: Sequence[str], seed: int) -> Tensor:
    """Each node's split, or -1. Those that are `given` hold, and the splits that are empty there are drawn.

    With none given it is 60/20/20. Nodes in no given split fill the training split if that is empty, and else the test
    split. What is still empty comes out of the split that they filled, or else out of training.
    """
    splits = given.masked_fill(~labelled, -1)
    lacking, free = [number for number in (TRAIN, VALID, TEST) if not (splits == number).any()], labelled & (splits < 0)
    donor = TRAIN
    if free.any() and (TRAIN in lacking or TEST in lacking):
        donor = TRAIN if TRAIN in lacking else TEST
        splits[free] = donor
        lacking.remove(donor)
    nodes = (splits == donor).nonzero()[:, 0]
    share = 2 if donor == TEST else 5
    drawn = split_by_keys([[keys[node]] for node in nodes.tolist()], max(1, len(nodes) // share), seed)
    for part, number in enumerate(lacking, 1):
        splits[nodes[drawn == part]] = number
    return splits


def twin_keys(names: Sequence[str], x: Tensor | None, edge_index: Tensor) -> list[str]:
    """Nodes with the same features and the same neighbours give each other away, so all take the first one's name.

    `x` is sparse, and `edge_index` has both directions.
    """
    if x is None:
        return list(names)
    draw = torch.Generator().manual_seed(0)
    of_node, of_feature = (torch.randint(2**62, (size,), generator=draw) | 1 for size in x.shape)
    # Sums of whole numbers wrap around, and do not depend on their order.
    (node, feature), bits = x.indices(), x.values().view(torch.int32).long()
    signature = torch.zeros(len(names), dtype=torch.long).index_add_(0, edge_index[0], of_node[edge_index[1]])
    signature.index_add_(0, node, of_feature[feature] * bits)
    twins = pd.Series(names).groupby(signature.numpy())
    # Nodes with no edges, or a large group such as a hub's leaves, are alike by their kind and are no copies.
    are_copies = (edge_index[0].bincount(minlength=len(names)) > 0).numpy() & (
        twins.transform("size") <= len(names) / 20
    )
    return list(twins.transform("min").where(are_copies, pd.Series(names)))
