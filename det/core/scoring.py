"""What the tasks share in scoring a run for its record."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from det.core.device import seeded


@contextmanager
def random_neighbors(semantic_ids: Tensor, nodes: int, seed: int) -> Iterator[None]:
    """The control: inside the block, a trained model's `semantic_ids` hold random nodes."""
    fetched = semantic_ids.clone()
    with seeded(fetched.device, seed):
        semantic_ids.copy_(torch.where(fetched >= 0, torch.randint_like(fetched, nodes), fetched))
    try:
        yield
    finally:
        semantic_ids.copy_(fetched)


def rounded(values: Tensor, decimals: int = 3) -> list[Any]:
    return values.double().round(decimals=decimals).tolist()
