"""An example of a rule that fetches semantic neighbours. docs/extending.md shows how to use it."""

import pandas as pd

from det.core.fetching import TrainingGraph


def shared_neighbors(graph: TrainingGraph) -> pd.DataFrame:
    """Two nodes are alike if edges lead from both to the same nodes, and the more so the rarer those are."""
    edges = graph.edges[["head", "tail"]].drop_duplicates()
    edges["weight"] = 1 / edges.groupby("tail")["head"].transform("size")
    edges = edges[edges["weight"] > 0.01]  # a hub says little, and would pair up too many
    pairs = edges.merge(edges[["head", "tail"]].rename(columns={"head": "neighbor"}), on="tail")
    likeness = pairs.groupby(["head", "neighbor"])["weight"].sum().sort_values(ascending=False, kind="stable")
    return likeness.reset_index()[["head", "neighbor"]].rename(columns={"head": "entity"})
