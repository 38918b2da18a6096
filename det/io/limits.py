"""The largest inputs that det takes. docs/input.md lists them, and docs/speed.md has what large ones cost."""

from det.errors import DetError

MOST_WIDTH = 8192
LIMITS = {
    "entities": 10_000_000,
    "relations": 500_000,
    "nodes": 3_000_000,
    "features": 3_000_000,
    "atoms": 500,  # in a molecule, other than hydrogen
    "characters": 10_000_000,  # in a line of a file
}


def check_sizes(counts: dict[str, int]) -> None:
    for kind in LIMITS.keys() & counts.keys():
        if counts[kind] > LIMITS[kind]:
            raise DetError(f"the data has {counts[kind]:,} {kind}, and the limit is {LIMITS[kind]:,}")
