"""The paper's layers, as torch modules that know nothing of any task."""

from det.nn.block import DETBlock
from det.nn.conv import DETConv
from det.nn.fetching import fetching_loss
from det.nn.neighbors import AllPairs, Neighbors
from det.nn.operators import InfoNCEOperator, L1Operator, L2Operator, Operator, SemanticOperator
from det.nn.search import semantic_search
from det.nn.semantic import SemanticEncoder
from det.nn.structural import StructuralEncoder

__all__ = [
    "AllPairs",
    "DETBlock",
    "DETConv",
    "InfoNCEOperator",
    "L1Operator",
    "L2Operator",
    "Neighbors",
    "Operator",
    "SemanticEncoder",
    "SemanticOperator",
    "StructuralEncoder",
    "fetching_loss",
    "semantic_search",
]
