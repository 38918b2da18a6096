"""The settings of knowledge-graph completion."""

from typing import Any, Literal

from det.core.config import Count, FetchingConfig, Share, Size
from det.kg.graph import KnowledgeGraph

MANY_RELATIONS = 1000  # from which on `sparse_updates` covers the relations' tables too


class KGConfig(FetchingConfig):
    """The defaults suit a graph of some thousand triples. docs/settings.md describes each."""

    batch_size: Size = 512
    shared_queries: Size = 1
    neighbors: Count = 8
    hide: Literal["edge", "pair"] = "edge"
    neighbor_dropout: Share = 0.1
    source_dropout: Share = 0.2
    hide_fetched: bool = False
    fetched_states: Literal["cached", "mixed", "live"] = "mixed"
    fetch_on: Literal["embeddings", "states"] = "states"
    embedding_dropout: Share = 0.3
    answer_dropout: Share = 0.2
    label_smoothing: Share = 0.1
    negatives: Count = 1024
    masked_answers: Count = 0

    sparse_updates: bool = False
    ranked_triples: Count = 0

    @property
    def uses_texts(self) -> bool:
        return False

    def defaults_for(self, graph: KnowledgeGraph) -> dict[str, Any]:
        """The defaults that `graph` has in place of those above."""
        # With many relations too, a step should touch only the rows that it uses.
        sparse = {"sparse_updates": True} if len(graph.relations) >= MANY_RELATIONS else {}
        return defaults_by_size(graph.counts()) | sparse


def defaults_by_size(counts: dict[str, int]) -> dict[str, Any]:
    if counts["entities"] >= 100_000:
        schedule = {"epochs": 3, "batch_size": 1024, "search_every": 1, "validate_every": 1}
        return schedule | {"sparse_updates": True, "shortlist": 96, "quantized_search": True, "ranked_triples": 1000}
    if counts["train"] >= 50_000:
        # Only an entity with many edges can fill a large group of queries.
        shared = 8 if counts["train"] >= 8 * counts["entities"] else 2
        return {"width": 192, "epochs": 20, "batch_size": 1024, "shared_queries": shared}
    if counts["train"] < 2000:  # which would otherwise get too few steps
        return {"width": 64, "epochs": 60, "batch_size": 128}
    return {}
