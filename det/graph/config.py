"""The settings of graph property prediction."""

from typing import Any, Literal

from det.core.config import BlockConfig, Count, Expansion, Rate, Share, Size, Weight, Width


class GraphConfig(BlockConfig):
    """The defaults suit some thousand molecules. Nothing is fetched: a semantic layer sees every atom."""

    width: Width = 80
    heads: Size = 8
    semantic_heads: Size = 8
    blocks: Size = 2
    expansion: Expansion = 1.0
    dropout: Share = 0.0
    epochs: Size = 20
    batch_size: Size = 64
    embedding_lr: Rate = 3e-3
    weight_decay: Weight = 0.01

    extra_structural: Count = 1
    readout: Literal["sum", "mean"] = "sum"
    target: str = "auto"
    split: Literal["random", "scaffold"] = "random"
    objective: Literal["auto", "regression", "classification"] = "auto"

    walks: Count = 0
    bond_layers: Count = 0

    @property
    def splits_by(self) -> int:
        """Molecules are split the same way for every seed of training."""
        return 0 if self.split_seed == "auto" else self.split_seed

    @property
    def label(self) -> str:
        return "det+" if self.walks or self.bond_layers else "det"


def defaults_for(counts: dict[str, int]) -> dict[str, Any]:
    """The defaults that suit this data: enough steps on few molecules."""
    batch_size = min(64, max(16, counts["train"] // 32))
    return {"batch_size": batch_size, "epochs": min(100, max(20, 1000 * batch_size // max(1, counts["train"])))}
