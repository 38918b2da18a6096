"""Knowledge-graph completion (section 4.1)."""

from det.io.kg.answers import embeddings, neighbors, predict
from det.io.kg.datasets import load_graph
from det.io.kg.evaluating import evaluate
from det.io.kg.explaining import explain
from det.io.kg.scoring import score
from det.io.kg.updating import update
from det.kg.graph import KnowledgeGraph
from det.kg.run import load_run, train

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
    "train",
    "update",
]
