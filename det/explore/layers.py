"""A described entity's or node's neighbours as one table."""

import pandas as pd

from det.store.records import Record

KINDS = ("structural", "semantic")


def neighbor_table(described: Record, columns: dict[str, str]) -> pd.DataFrame:
    """`columns` renames the lists to show. `attention k` is the weight in the k-th layer of the neighbour's kind."""
    sides = {kind: described[kind] for kind in KINDS if kind in described}
    tables = [
        pd.DataFrame(
            {"kind": kind}
            | {heading: side[key] for key, heading in columns.items() if key in side}
            | {f"attention {layer}": weights for layer, weights in enumerate(side["attention"], 1)}
        )
        for kind, side in sides.items()
    ]
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
