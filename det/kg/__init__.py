"""Knowledge-graph completion (section 4.1)."""

from det.io.kg.answers import embeddings, neighbors, predict
from det.io.kg.datasets import load_graph
from det.kg.graph import KnowledgeGraph
from det.kg.run import load_run, train

__all__ = ["KnowledgeGraph", "embeddings", "load_graph", "load_run", "neighbors", "predict", "train"]
