"""A graph with node features and labels, in memory and in a run folder."""

from dataclasses import dataclass, field
from typing import Self

import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import remove_self_loops, to_undirected

from det.core.data import SPLITS, Stored, random_split
from det.core.fetching import TrainingGraph
from det.errors import DetError
from det.io.limits import check_sizes
from det.nn.conv import as_edge_index

MASKS = ("train_mask", "val_mask", "test_mask")


@dataclass(frozen=True, eq=False)
class NodeGraph:
    """An undirected graph with no self-loops or repeated edges. Its features are in compressed sparse rows."""

    offsets: Tensor  # [N + 1], where each node's features start in `columns` and `values`
    columns: Tensor
    values: Tensor
    features: int
    edge_index: Tensor  # [2, E], both directions, sorted by its first row
    y: Tensor  # [N], negative where the class is unknown
    splits: Tensor  # [N], a split's number, or -1 for none
    nodes: list[str] = field(default_factory=list)  # their names, if they have any
    classes: list[str] = field(default_factory=list)

    @classmethod
    def from_data(cls, data: Data, seed: int) -> Self:
        """Take the split from `data`'s three masks if it has them all, else draw a 60/20/20 one from `seed`."""
        nodes, y = data.num_nodes, data.y
        check_sizes({"nodes": nodes or 0, "features": data.num_node_features})
        if y is None or y.numel() != nodes or (y != y.long()).any():
            raise DetError("the data needs `y`: one whole-numbered class for each node, negative where it is unknown")
        given = (data[key] for key in ("edge_index", "adj_t", "adj") if key in data)
        edge_index = as_edge_index(next(given, torch.empty(2, 0)))
        edge_index, y = edge_index.long().cpu(), y.flatten().long().cpu()
        if ((edge_index < 0) | (edge_index >= nodes)).any():
            raise DetError(f"`edge_index` names a node outside 0 to {nodes - 1}")
        if data.x is None:  # each node is then a feature of its own
            offsets, columns, values, features = torch.arange(nodes + 1), torch.arange(nodes), torch.ones(nodes), nodes
        else:
            x = (data.x[:, None] if data.x.ndim == 1 else data.x).detach().float().cpu().to_sparse().coalesce()
            (rows, columns), values, features = x.indices(), x.values(), x.size(1)
            offsets = torch.searchsorted(rows.contiguous(), torch.arange(nodes + 1))
        if not values.isfinite().all():
            raise DetError("`x` holds NaN or infinite features")
        edge_index = to_undirected(remove_self_loops(edge_index)[0], num_nodes=nodes)
        return cls(offsets, columns, values, features, edge_index, y, _splits(data, y >= 0, seed))

    def __post_init__(self) -> None:
        for name in SPLITS:
            if not self.counts()[name]:
                raise DetError(f"the {name} split has no labelled nodes")

    def counts(self) -> dict[str, int]:
        sizes = {name: int((self.splits == number).sum()) for number, name in enumerate(SPLITS)}
        shape = {"nodes": len(self.y), "edges": self.edge_index.size(1) // 2, "features": self.features}
        return {**shape, "classes": int(self.y.max()) + 1, **sizes}

    def homophily(self) -> float:
        """How much more often than chance an edge between two training nodes joins one class: from about 0 to 1.

        This is the adjusted homophily of Platonov et al. 2023. It is 1 where the training labels cannot tell.
        """
        ends = self.y[self.edge_index[:, (self.splits[self.edge_index] == 0).all(0)]]
        chance = (ends[0].bincount() / ends.size(1)).square().sum()
        return float((((ends[0] == ends[1]).float().mean() - chance) / (1 - chance)).nan_to_num(1.0, 1.0))

    def node_names(self) -> list[str]:
        return self.nodes or [str(number) for number in range(len(self.y))]

    def unlabelled(self) -> TrainingGraph:
        """What a rule that fetches may see. Each edge comes in both directions."""
        names, (head, tail) = pd.Index(self.node_names()), self.edge_index.numpy()
        cells = torch.stack([torch.repeat_interleave(self.offsets.diff()), self.columns])
        features = torch.sparse_coo_tensor(cells, self.values, (len(names), self.features), check_invariants=True)
        return TrainingGraph(list(names), pd.DataFrame({"head": names[head], "tail": names[tail]}), {}, features)

    def stored(self) -> Stored:
        tensors = {key: value for key, value in vars(self).items() if isinstance(value, Tensor)}
        names = {"nodes": self.nodes, "classes": self.classes} if self.nodes else {}
        return Stored(tensors, {"features": self.features, **names})


def _splits(data: Data, labelled: Tensor, seed: int) -> Tensor:
    splits = torch.full((len(labelled),), -1)
    if not all(key in data for key in MASKS):
        splits[labelled] = random_split(int(labelled.sum()), int(labelled.sum()) // 5, seed)
        return splits
    for number, key in enumerate(MASKS):
        masks = data[key].cpu().bool().view(len(labelled), -1)  # some datasets have several splits, one a column
        mask = masks[:, seed % masks.size(1)] & labelled
        if (splits[mask] >= 0).any():
            raise DetError(f"`{key}` shares nodes with another mask")
        splits[mask] = number
    return splits
