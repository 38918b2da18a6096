"""Graph property prediction on molecules (section 4.3)."""

from det.graph.answers import evaluate, predict
from det.graph.run import load_run, train

__all__ = ["evaluate", "load_run", "predict", "train"]
