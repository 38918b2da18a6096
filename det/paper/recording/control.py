"""The control: a trained model, scored again with random semantic neighbours."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from det.core.device import seeded


@contextmanager
def random_neighbors(semantic_ids: Tensor, nodes: int, seed: int) -> Iterator[None]:
    """Inside the block, a trained model's `semantic_ids` hold random nodes."""
    fetched = semantic_ids.clone()
    with seeded(fetched.device, seed):
        semantic_ids.copy_(torch.where(fetched >= 0, torch.randint_like(fetched, nodes), fetched))
    try:
        yield
    finally:
        semantic_ids.copy_(fetched)
