"""The settings of knowledge-graph completion."""

from typing import Literal

from det.core.config import Count, FetchingConfig, Share, Size


class KGConfig(FetchingConfig):
    """The defaults suit a graph of some thousand triples. docs/settings.md describes each."""

    batch_size: Size = 512
    neighbors: Size = 8
    hide: Literal["edge", "pair"] = "edge"
    neighbor_dropout: Share = 0.1
    source_dropout: Share = 0.2
    embedding_dropout: Share = 0.3
    answer_dropout: Share = 0.2
    label_smoothing: Share = 0.1
    negatives: Count = 1024
    masked_answers: Count = 0
