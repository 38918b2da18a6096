"""Knowledge-graph completion (section 4.1)."""

from det.kg.datasets import load_graph
from det.kg.graph import KnowledgeGraph
from det.kg.run import load_run, train

__all__ = ["KnowledgeGraph", "load_graph", "load_run", "train"]
