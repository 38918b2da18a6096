"""Fetching by a rule: a table of each node's semantic neighbours, or a function that makes one."""

import runpy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd
import torch
from torch import Tensor

from det.errors import DetError, warn
from det.io.layout import Layout
from det.io.tables import Source, read_table
from det.nn.fetching import Adjacency

_PAIRS = Layout({"entity": ("entity", "node"), "neighbor": ("neighbor", "neighbour")}, needed=2, bare=2)


class TrainingGraph(NamedTuple):
    """What a rule may see. It has no held-out triple, and no node's label."""

    nodes: list[str]  # the ids of all entities or nodes
    edges: pd.DataFrame  # `head` and `tail`, and in a knowledge graph `relation`
    texts: Mapping[str, Sequence[str]]  # the name and the description of each entity that has them
    features: Tensor | None  # of nodes: a sparse matrix with a row for each

    def edge_index(self) -> Tensor:
        """[2, E]: the edges' ends, by their places in `nodes`."""
        ids = pd.Index(self.nodes)
        return torch.stack([torch.tensor(ids.get_indexer(self.edges[end])) for end in ("head", "tail")])


Rule: TypeAlias = Source | Callable[[TrainingGraph], pd.DataFrame]


def fetch_by(rule: Rule, graph: TrainingGraph, top: int) -> Tensor:
    """[nodes, top]: each node's first rows in the rule's table, with -1 where it has too few.

    As in Equation 6, a node never fetches itself or a graph neighbour. That one would give a training answer away.
    """
    table, ids = read_table(_table_of(rule, graph), _PAIRS), pd.Index(graph.nodes)
    pairs = pd.DataFrame({column: ids.get_indexer(table.names(column)) for column in _PAIRS.headings})
    unknown = (pairs < 0).any(axis=1)
    if unknown.all():
        raise DetError(f"'fetch' gives no pair of this graph's ids, such as '{ids[0]}'")
    if unknown.any():
        warn(f"{table.place(unknown.idxmax())}: 'fetch' gives an unknown id; left out {unknown.sum()} such rows")
    pairs = pairs[~unknown].drop_duplicates()

    edges = graph.edge_index()
    adjacency = Adjacency(torch.cat([edges, edges.flip(0)], 1), len(ids))
    pairs = pairs[adjacency.remote(*torch.tensor(pairs.to_numpy()).T).numpy()]
    pairs["place"] = pairs.groupby("entity").cumcount()
    node, neighbor, place = torch.tensor(pairs[pairs["place"] < top].to_numpy()).T
    return torch.full((len(ids), top), -1).index_put_((node, place), neighbor)


def _table_of(rule: Rule, graph: TrainingGraph) -> Source:
    if isinstance(rule, str) and ".py:" in rule:
        file, _, name = rule.rpartition(":")
        rule = runpy.run_path(str(Path(file).expanduser())).get(name)
        if rule is None:
            raise DetError(f"{file} has no function '{name}'")
    if isinstance(rule, str | Path) and not Path(rule).expanduser().is_file():
        raise DetError(f"setting 'fetch' cannot be '{rule}': give a table's path, or FILE.py:FUNCTION")
    table = rule(graph) if callable(rule) else rule
    if not isinstance(table, str | Path | pd.DataFrame):
        raise DetError(f"'fetch' must give a DataFrame of entity and neighbor, not a {type(table).__name__}")
    return table
