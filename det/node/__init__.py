"""Node classification (section 4.2)."""

from det.io.node.answers import embeddings, neighbors, predict
from det.node.run import load_run, train

__all__ = ["embeddings", "load_run", "neighbors", "predict", "train"]
