"""A large knowledge graph with skewed degrees and structure to learn.

    python -m benchmarks.generated FOLDER ENTITIES

Entities form communities of 200, each with 4 kinds of member. A relation links one kind to another inside a community,
and picks its tail by a power law. A tenth of the triples go to a hub of the whole graph instead.
"""

import sys
from pathlib import Path

import numpy as np

COMMUNITY, KINDS = 200, 4
TRIPLES_EACH, HELD_OUT = 5, 5000


def triples(entities: int, count: int, seed: int = 0) -> np.ndarray:
    """`count` distinct rows (head, relation, tail). The first `entities` have each entity as their head."""
    draw = np.random.default_rng(seed)

    def skewed(top: int, size: int) -> np.ndarray:
        """Numbers below `top`, with k drawn about in proportion to 1 / (k + 1)."""
        return ((top + 1) ** draw.random(size)).astype(int) - 1

    head = np.concatenate([np.arange(entities), draw.integers(entities, size=2 * count)])
    kind, local = draw.integers(KINDS, size=len(head)), draw.random(len(head)) < 0.9
    inside = head // COMMUNITY * COMMUNITY + skewed(COMMUNITY // KINDS, len(head)) * KINDS + kind
    tail = np.where(local, inside, skewed(entities // KINDS, len(head)) * KINDS + kind)
    relation = (head % KINDS * KINDS + kind) * 2 + local
    _, first = np.unique((head * entities + tail) * 2 * KINDS**2 + relation, return_index=True)
    name = draw.permutation(entities)  # so that an id says nothing
    return np.stack([name[head], relation, name[tail]], 1)[np.sort(first)[:count]]


def write(folder: Path, entities: int) -> Path:
    """Write `TRIPLES_EACH` training triples for each entity, and `HELD_OUT` more for each of the other splits."""
    if entities % COMMUNITY:
        raise ValueError(f"the number of entities must be a multiple of {COMMUNITY}")
    folder.mkdir(parents=True, exist_ok=True)
    parts = np.split(triples(entities, TRIPLES_EACH * entities + 2 * HELD_OUT), [-2 * HELD_OUT, -HELD_OUT])
    for split, rows in zip(("train", "valid", "test"), parts, strict=True):
        np.savetxt(folder / f"{split}.tsv", rows, fmt="e%d\tr%d\te%d")
    return folder


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))
