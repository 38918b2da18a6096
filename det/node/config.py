"""The settings of node classification."""

from importlib.util import find_spec
from typing import Any, Literal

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

    edges: bool = True
    hops: Count = 6
    input_scale: Weight = 4.0
    neighbors: Count = 0
    feature_dropout: Share = 0.5
    node_dropout: Share = 0.3
    feature_decay: Weight = 2e-3
    label_smoothing: Share = 0.1
    residual: bool = False

    @property
    def label(self) -> str:
        return self.labelled("det") if self.model == "det" else self.model


def defaults_for(counts: dict[str, int]) -> dict[str, Any]:
    """The defaults that a graph has in place of `NodeConfig`'s, whose heavy dropout suits few nodes of many words."""
    defaults: dict[str, Any] = {}
    if counts["nodes"] >= 5000 or counts["features"] < 100:
        defaults |= {"epochs": 100, "validate_every": 5, "search_every": 25}
        defaults |= {"hops": 2, "input_scale": 2, "semantic_neighbors": 4}
        defaults |= {"feature_dropout": 0.2, "node_dropout": 0, "feature_decay": 1e-3}
    if counts["nodes"] >= 50_000 and find_spec("faiss"):
        defaults |= {"quantized_search": True, "shortlist": 96}
    return defaults


def rival_defaults(config: NodeConfig, homophily: float) -> dict[str, Any]:
    """Other defaults to try. Where edges join unlike nodes, averaging over them drowns a node's own features.

    The fetching loss learns from the edges. Where those mostly join like nodes, it can pick out telling features
    among noisy ones, if it gets the weight and the searches. Fewer edges a step pay for that.
    """
    if homophily < 0.5 or config.by_rule:
        return {"hops": 0}
    search = {"fetch_weight": 5.0, "semantic_neighbors": 8, "search_every": min(config.search_every, 15)}
    return {"hops": 0, "neighbors": 4} | search
