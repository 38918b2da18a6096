"""The settings that go beyond the paper on knowledge graphs."""

from det.core.config import Count, Rate, Size
from det.kg.config import KGConfig


class PlusConfig(KGConfig):
    """docs/settings.md describes each."""

    extended = True

    path_length: Count = 0
    path_edges: Size = 512
    path_queries: Size = 32
    path_weight: Rate = 1.0
