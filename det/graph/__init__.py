"""Graph property prediction on molecules (section 4.3)."""

from det.graph.run import load_run, train
from det.io.graph.answers import evaluate, predict

__all__ = ["evaluate", "load_run", "predict", "train"]
