"""What the data of all three tasks has in common: its splits and its stored form."""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from det.errors import DetError

SPLITS = ("train", "valid", "test")


class Stored(NamedTuple):
    """A dataset as a run folder keeps it. Together, the two mappings are the dataset's fields."""

    tensors: dict[str, Tensor]
    names: dict[str, Any]

    def sha256(self) -> str:
        """A hash of all but the `labels`, which are for display only."""
        names = {key: value for key, value in self.names.items() if key != "labels"}
        digest = hashlib.sha256(json.dumps([names, {key: t.shape for key, t in self.tensors.items()}]).encode())
        for tensor in self.tensors.values():
            digest.update(tensor.contiguous().numpy().data)
        return digest.hexdigest()


class Dataset(Protocol):
    def counts(self) -> dict[str, int]:
        """Its sizes, that of each split among them."""

    def stored(self) -> Stored: ...


def split_number(name: str) -> int:
    if name not in SPLITS:
        raise DetError(f"unknown split '{name}': choose from {', '.join(SPLITS)}")
    return SPLITS.index(name)


def split_by_keys(keys: Sequence[Sequence[object]], held_out: int, seed: int) -> Tensor:
    """The split number of each row, in the order of a hash of its key: about `held_out` to validation, and to test.

    Rows that give each other away share a key, and so a split. A row keeps its split when others come, go or move.
    """
    hashes = [hashlib.md5(json.dumps([seed, *key]).encode()).digest() for key in keys]
    order = sorted(hashes)
    if not held_out:
        return torch.zeros(len(keys), dtype=torch.long)
    valid = order[held_out - 1]
    test = order[min(len(order), bisect_right(order, valid) + held_out) - 1]
    return torch.tensor([1 if own <= valid else 2 if own <= test else 0 for own in hashes])


def random_split(items: int, held_out: int, seed: int) -> Tensor:
    """The split number of each item of a benchmark: `held_out` go to validation, and as many to test."""
    place = torch.randperm(items, generator=torch.Generator().manual_seed(seed))
    return (place < 2 * held_out).long() + (place < held_out)


def fixed_sample(items: int, size: int) -> Tensor:
    """A random sample of `size` items, in their order, that is the same for every model."""
    return torch.randperm(items, generator=torch.Generator().manual_seed(0))[:size].sort().values


def rounded(values: Tensor, decimals: int = 3) -> list[Any]:
    return values.double().round(decimals=decimals).tolist()
