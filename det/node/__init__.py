"""Node classification (section 4.2)."""

from det.node.answers import embeddings, evaluate, neighbors, predict
from det.node.run import load_run, train

__all__ = ["embeddings", "evaluate", "load_run", "neighbors", "predict", "train"]
