"""The settings of node classification."""

from typing import Literal

from det.core.config import Count, Expansion, FetchingConfig, Rate, Share, Size, Weight, Width


class NodeConfig(FetchingConfig):
    """The defaults suit a citation graph. An epoch is one step over the whole graph."""

    model: Literal["det", "gcn", "graphsage", "gat"] = "det"
    width: Width = 64
    expansion: Expansion = 1.0
    dropout: Share = 0.3
    semantic_neighbors: Size = 8
    search_every: Size = 10
    epochs: Size = 50
    optimizer: Literal["muon", "adamw"] = "adamw"
    lr: Rate = 1e-2
    embedding_lr: Rate = 1e-3
    weight_decay: Weight = 1.0

    hops: Count = 6
    input_scale: Weight = 4.0
    neighbors: Count = 0
    feature_dropout: Share = 0.5
    node_dropout: Share = 0.3
    semantic_dropout: Share = 0.7
    feature_decay: Weight = 2e-3
    label_smoothing: Share = 0.1
    residual: bool = False

    @property
    def variant(self) -> str:
        return super().variant if self.model == "det" else self.model
