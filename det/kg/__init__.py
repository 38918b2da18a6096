"""Knowledge-graph completion (section 4.1)."""

from det.kg.answers import embeddings, neighbors, predict
from det.kg.datasets import load_graph
from det.kg.evaluating import evaluate
from det.kg.explaining import explain
from det.kg.exporting import splits
from det.kg.graph import KnowledgeGraph
from det.kg.run import load_run, train
from det.kg.scoring import score
from det.kg.updating import update

__all__ = [
    "KnowledgeGraph",
    "embeddings",
    "evaluate",
    "explain",
    "load_graph",
    "load_run",
    "neighbors",
    "predict",
    "score",
    "splits",
    "train",
    "update",
]
