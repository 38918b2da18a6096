"""The settings of node classification."""

from typing import Literal

from det.core.config import Count, Expansion, FetchingConfig, Rate, Share, Size, Weight, Width


class NodeConfig(FetchingConfig):
    """The defaults suit a citation graph. An epoch is one step over the whole graph."""

    model: Literal["det", "gcn", "graphsage", "gat"] = "det"
    width: Width = 64
    blocks: Size = 2
    expansion: Expansion = 1.0
    dropout: Share = 0.3
    search_every: Size = 25
    epochs: Size = 150
    lr: Rate = 5e-3
    weight_decay: Weight = 0.05
    validate_every: Size = 5

    hops: Count = 0
    neighbors: Count = 0
    feature_dropout: Share = 0.5
    node_dropout: Share = 0.3
    semantic_dropout: Share = 0.0
    feature_decay: Weight = 0.0
    label_smoothing: Share = 0.1
    residual: bool = False

    @property
    def variant(self) -> str:
        return super().variant if self.model == "det" else self.model
