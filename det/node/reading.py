"""Reading a graph from a user's table of nodes and list of edges."""

import unicodedata
from dataclasses import replace

import torch
from torch import Tensor
from torch_geometric.data import Data

from det.errors import DetError, warn
from det.io.cells import given_splits, numbers
from det.io.layout import Layout, heading_key
from det.io.tables import Source, Table, read_table
from det.node.graph import NodeGraph
from det.node.tensors import MASKS

_NODES = Layout(
    {"node": ("node", "id", "nodeid", "name"), "label": ("label", "class", "category"), "split": ("split",)},
    needed=2,
    numeric=True,
)
_EDGES = Layout(
    {"source": ("source", "from", "src", "node1", ":startid"), "target": ("target", "to", "dst", "node2", ":endid")},
    needed=2,
    bare=2,
)
_MISSING = {"na", "n/a", "nan", "null", "none", "?", "-", "-1", "unknown", "unlabelled", "unlabeled", "missing", "tbd"}
_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}


def read_graph(nodes: Source, edges: Source, seed: int) -> NodeGraph:
    """Every column of `nodes` but the node's name, its label and its split is a feature. A label may be empty."""
    table = read_table(nodes, _NODES)
    number: dict[str, int] = {}
    for row, name in enumerate(table.names("node")):
        if number.setdefault(name, row) != row:
            raise table.error(row, f"the node '{name}' has a row already")
    classes, y = _labels(table)
    table.tell_origins(f"the features are {', '.join(table.others) or 'none':.200}")
    data = Data(x=_features(table), edge_index=_edges(edges, number), y=y, num_nodes=len(y))
    last = table.columns["node"][-1]
    if last.casefold().rstrip(":") in _TOTALS and y[-1] < 0 and number[last] not in data.edge_index:
        raise table.error(-1, f"'{last}' looks like a row of totals, not a node; delete it")
    if (splits := given_splits(table, y >= 0)) is not None:
        data.update({key: splits == split for split, key in enumerate(MASKS)})
    return replace(NodeGraph.from_data(data, seed, list(number)), classes=classes)


def _labels(table: Table) -> tuple[list[str], Tensor]:
    if "label" not in table.columns:
        raise DetError(f"{table.name} has no column 'label'")
    for row in (row for row, label in enumerate(table.columns["label"]) if "\n" in label):
        raise table.error(row, "a quoted label runs over several lines")
    classes = sorted(set(table.columns["label"]) - {""})
    if len(classes) < 2:
        raise DetError(f"{table.name} has {len(classes)} distinct labels; classifying takes at least 2")
    for label in (label for label in classes if label.casefold() in _MISSING):
        warn(f"{table.name}: the label '{label}' was read as a class; leave the cell empty to have it predicted")
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(table.columns["label"]):
        other = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if other != label:
            place = table.place(table.columns["label"].index(label))
            warn(f"{place}: '{label}' and '{other}' were read as two classes; if they are one, spell them alike")
    number = {label: i for i, label in enumerate(classes)}
    return classes, torch.tensor([number.get(label, -1) for label in table.columns["label"]])


def _features(table: Table) -> Tensor | None:
    """Columns are brought to one scale, so that their units do not matter. Mostly empty ones keep their zeros."""
    if table.others.empty:
        return None
    features = table.others[sorted(table.others, key=heading_key)]
    x = numbers(table, features)
    for row, column in x.isnan().nonzero()[:1].tolist():
        raise table.error(row, f"the feature '{list(features)[column]}' is missing")
    dense = (x != 0).double().mean(0) > 0.5
    spread = torch.where(dense, x.std(0, correction=0), x.abs().amax(0))
    return torch.where(x.amax(0) > x.amin(0), (x - dense * x.mean(0)) / spread, 0)


def _edges(source: Source, number: dict[str, int]) -> Tensor:
    table = read_table(source, _EDGES)
    ends = [table.names(column) for column in _EDGES.headings]
    edge_index = torch.tensor([[number.get(name, -1) for name in names] for names in ends])
    if len(unknown := (edge_index.T < 0).nonzero()):
        (row, end), count = unknown[0].tolist(), len(unknown[:, 0].unique())
        hint = "" if row or table.has_header else "; a header must say source and target"
        raise table.error(row, f"'{ends[end][row]}' is not among the nodes ({count} edges have an unknown end){hint}")
    table.tell_origins()
    table.warn_of_others()
    low, high = edge_index.aminmax(dim=0)
    pairs = (low * len(number) + high)[low != high]
    loops, repeats = len(low) - len(pairs), len(pairs) - len(pairs.unique())
    if loops or repeats:
        warn(f"{table.name}: left out {loops} self-loops and {repeats} edges that repeat in either direction")
    return edge_index
