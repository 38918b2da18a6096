"""Looking at what a trained DET attends to. This needs the `repro` extra.

`load` opens a run folder or a record. Each view takes the result, and returns a DataFrame or a figure.
"""

from det.explore.entities import answers, attention, missing, neighborhood, neighbors, reasons
from det.explore.molecules import molecule_attention
from det.explore.nodes import node_classes, node_neighbors
from det.explore.sources import load, search
from det.explore.widgets import explorer

__all__ = [
    "answers",
    "attention",
    "explorer",
    "load",
    "missing",
    "molecule_attention",
    "neighborhood",
    "neighbors",
    "node_classes",
    "node_neighbors",
    "reasons",
    "search",
]
