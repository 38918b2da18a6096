"""A graph with node features and labels, in memory and in a run folder."""

from dataclasses import dataclass, field
from typing import Self

import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from det.core.data import SPLITS, Stored
from det.core.fetching import TrainingGraph
from det.errors import DetError
from det.io.limits import check_sizes
from det.node.splitting import completed, twin_keys
from det.node.tensors import edges_of, features_of, labels_of, splits_of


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
    def from_data(cls, data: Data, seed: int, names: list[str] | None = None) -> Self:
        """The masks of `data` hold. `seed` draws any other splits, by the nodes' `names` or numbers."""
        nodes = data.num_nodes or 0
        check_sizes({"nodes": nodes})
        y, x, edge_index = labels_of(data, nodes), features_of(data, nodes), edges_of(data, nodes)
        check_sizes({"features": 0 if x is None else x.size(1)})
        keys = twin_keys(names or [str(number) for number in range(nodes)], x, edge_index)
        splits = completed(splits_of(data, y >= 0, seed), y >= 0, keys, seed)
        if x is None:  # each node is then a feature of its own
            offsets, columns, values, features = torch.arange(nodes + 1), torch.arange(nodes), torch.ones(nodes), nodes
        else:
            (rows, columns), values, features = x.indices(), x.values(), x.size(1)
            offsets = torch.searchsorted(rows.contiguous(), torch.arange(nodes + 1))
        return cls(offsets, columns, values, features, edge_index, y, splits, names or [])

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
