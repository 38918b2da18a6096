"""Molecules as a few flat tensors, with Graphormer's encodings of each pair of atoms."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from det.core.data import SPLITS, Stored

FAR = 20  # longer shortest paths count as this long
APART = FAR + 1  # the distance between the parts of a salt


class Molecule(NamedTuple):
    atoms: np.ndarray  # [n, features], whole numbers below 128
    edge_index: np.ndarray  # [2, E], each bond in both directions
    bonds: np.ndarray  # [E, channels], true where a bond is of a kind
    target: float
    split: int


class Batch(NamedTuple):
    """B molecules, padded to n atoms."""

    atoms: Tensor  # [B, n, features]
    pairs: Tensor  # [B, n, n, 1 + channels]
    mask: Tensor  # [B, n]
    targets: Tensor  # [B]

    def bonded(self) -> Tensor:
        """[B, n, n]: 1 where two atoms share a bond."""
        return ((self.pairs[..., 0] == 1) & self.mask[:, None] & self.mask[..., None]).float()


@dataclass(frozen=True, eq=False)
class Molecules:
    """Each molecule's n rows of `atoms` and n * n rows of `pairs` follow those of the one before."""

    atoms: Tensor
    pairs: Tensor
    sizes: Tensor
    targets: Tensor
    splits: Tensor

    @classmethod
    def encode(cls, molecules: Sequence[Molecule]) -> Self:
        return cls(
            torch.from_numpy(np.concatenate([m.atoms for m in molecules]).astype(np.uint8)),
            torch.from_numpy(np.concatenate([np.concatenate(pair_encodings(m)) for m in molecules])),
            torch.tensor([len(m.atoms) for m in molecules]),
            torch.tensor([m.target for m in molecules]),
            torch.tensor([m.split for m in molecules]),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def counts(self) -> dict[str, int]:
        sizes = {name: int((self.splits == number).sum()) for number, name in enumerate(SPLITS)}
        return {"molecules": len(self.sizes), "most_atoms": int(self.sizes.max()), **sizes}

    def stored(self) -> Stored:
        return Stored(dict(vars(self)), {})


class Padder:
    """Cuts batches out of `molecules` with tensor operations on `device`."""

    def __init__(self, molecules: Molecules, device: torch.device) -> None:
        self.data = data = Molecules(*(tensor.to(device) for tensor in vars(molecules).values()))
        self.first_atom, self.first_pair = (count.cumsum(0) - count for count in (data.sizes, data.sizes**2))

    def __call__(self, chosen: Tensor, n: int) -> Batch:
        data, place = self.data, torch.arange(n, device=chosen.device)
        size = data.sizes[chosen, None]
        mask = place < size
        place = place * mask  # padding repeats the first atom
        atoms = self.first_atom[chosen, None] + place
        pairs = (self.first_pair[chosen, None] + place * size)[:, :, None] + place[:, None]
        return Batch(data.atoms[atoms], data.pairs[pairs], mask, data.targets[chosen])


def pair_encodings(molecule: Molecule) -> np.ndarray:
    """[n, n, 1 + channels] bytes: the distance, then each kind of bond's share (of 255) of the shortest paths.

    Graphormer follows one shortest path. A mean over all of them does not depend on how atoms are numbered.
    """
    n, (source, target) = len(molecule.atoms), molecule.edge_index
    adjacency, bonds = np.zeros((n, n)), np.zeros((molecule.bonds.shape[1], n, n))
    adjacency[source, target] = 1
    bonds[:, source, target] = molecule.bonds.T
    distance, shares = np.where(np.eye(n), 0, APART), np.zeros_like(bonds)
    # For pairs at distance `step`: how many shortest paths there are, and how many bonds of each kind lie on them.
    paths, crossed = np.eye(n), np.zeros_like(bonds)
    for step in range(1, n):
        longer = paths @ adjacency
        reached = (longer > 0) & (distance == APART)
        if not reached.any():
            break
        paths, crossed = longer * reached, (crossed @ adjacency + paths @ bonds) * reached
        distance[reached] = min(step, FAR)
        shares += crossed / (np.maximum(paths, 1) * step)
    return np.concatenate([distance[None], np.rint(255 * shares)]).transpose(1, 2, 0).astype(np.uint8)
