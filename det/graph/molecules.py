"""Molecules as a few flat tensors, with Graphormer's encodings of each pair of atoms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from torch import Tensor

from det.core.data import SPLITS, Stored

FAR = 20  # longer shortest paths count as this long
APART = FAR + 1  # the distance between the parts of a salt


class Molecule(NamedTuple):
    atoms: np.ndarray  # [n, features], whole numbers below 128
    edge_index: np.ndarray  # [2, E], each bond in both directions
    bonds: np.ndarray  # [E, channels], true where a bond is of a kind
    target: float | Sequence[float]  # NaN where one of several is missing
    split: int


class Batch(NamedTuple):
    """B molecules, padded to n atoms."""

    atoms: Tensor  # [B, n, features]
    pairs: Tensor  # [B, n, n, 1 + channels]
    mask: Tensor  # [B, n]
    targets: Tensor  # [B], or [B, targets]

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
    names: Sequence[str] = ()  # of the targets, if there are several
    positives: Mapping[str, str] = field(default_factory=dict)  # each target's class 1, if the table spelt it otherwise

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
        return cls.of({key: torch.cat([getattr(part, key) for part in parts]) for key in parts[0].stored().tensors})

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)

    def counts(self) -> dict[str, int]:
        sizes = {name: int((self.splits == number).sum()) for number, name in enumerate(SPLITS)}
        return {"molecules": len(self.sizes), "most_atoms": int(self.sizes.max()), **sizes}

    def stored(self) -> Stored:
        tensors = {key: value for key, value in vars(self).items() if isinstance(value, Tensor)}
        names = {"names": list(self.names), "positives": dict(self.positives)}
        return Stored(tensors, {key: value for key, value in names.items() if value})


class Padder:
    """Cuts batches out of `molecules` with tensor operations on `device`."""

    def __init__(self, molecules: Molecules, device: torch.device) -> None:
        self.data = data = Molecules.of({key: tensor.to(device) for key, tensor in molecules.stored().tensors.items()})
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
    steps = shortest_path(coo_array((np.ones(len(source)), (source, target)), (n, n)).tocsr(), unweighted=True)
    # For each pair: how many shortest paths there are, then how many bonds of each kind lie on them.
    counts = np.zeros((n, n, 1 + molecule.bonds.shape[1]))
    counts[..., 0] = np.eye(n)
    kinds = np.pad(molecule.bonds, ((0, 0), (1, 0)))
    # A bond continues the shortest paths from `start` if it leads one step further away. Near ones go first.
    start, bond = (np.isfinite(steps[:, source]) & (steps[:, target] == steps[:, source] + 1)).nonzero()
    reach = steps[start, target[bond]]
    order = reach.argsort(kind="stable")
    for chosen in np.split(order, np.diff(reach[order]).nonzero()[0] + 1):
        before = counts[start[chosen], source[bond[chosen]]]
        np.add.at(counts, (start[chosen], target[bond[chosen]]), before + before[:, :1] * kinds[bond[chosen]])
    shares = counts[..., 1:] / (np.maximum(counts[..., :1], 1) * np.maximum(steps, 1)[..., None])
    distance = np.where(np.isinf(steps), APART, np.minimum(steps, FAR))
    return np.concatenate([distance[..., None], np.rint(255 * shares)], 2).astype(np.uint8)
