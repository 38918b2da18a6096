"""The settings that the models of a knowledge graph share. Each adds its own, beside its code."""

from collections.abc import Sequence
from typing import Any, Literal

from det.core.config import Config, Count, Settings, Share, Size
from det.kg.graph import KnowledgeGraph

LARGE = 100_000  # entities


class KGConfig(Config):
    """The defaults suit a graph of some thousand triples. docs/settings.md describes each."""

    model: str = "det+"
    batch_size: Size = 512
    shared_queries: Size = 1
    hide: Literal["edge", "pair"] = "edge"
    negatives: Count = 1024
    ranked_triples: Count = 0
    rerank: bool = False
    refit: bool = False
    evidence: Literal["all", "train"] = "all"

    @property
    def label(self) -> str:
        return self.model + "+" * (self.rerank and "+" not in self.model)

    @property
    def uses_texts(self) -> bool:
        return False

    def prepared(self, graph: KnowledgeGraph, changed: Sequence[int] = ()) -> KnowledgeGraph:
        """`graph`, with whatever else the model needs of it. The `changed` entities have new texts."""
        return graph

    def defaults_for(self, graph: KnowledgeGraph) -> Settings:
        """The defaults that `graph` has in place of those above. Any that a model lacks are left out."""
        return defaults_by_size(graph.counts())


class SoftmaxConfig(KGConfig):
    """The settings of a model that scores its query against a vector for each entity."""

    answer_dropout: Share = 0.2
    label_smoothing: Share = 0.1
    masked_answers: Count = 0


class EncoderConfig(KGConfig):
    """The settings of a model that may encode the entities' texts."""

    text_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    text_revision: str = ""
    text_prompt: str = ""


def defaults_by_size(counts: dict[str, int]) -> dict[str, Any]:
    if counts["entities"] >= LARGE:
        schedule = {"epochs": 3, "batch_size": 1024, "search_every": 1, "validate_every": 1}
        return schedule | {"shortlist": 96, "quantized_search": True, "ranked_triples": 1000}
    if counts["train"] >= 50_000:
        # Only an entity with many edges can fill a large group of queries.
        shared = 8 if counts["train"] >= 8 * counts["entities"] else 2
        return {"width": 192, "epochs": 20, "batch_size": 1024, "shared_queries": shared}
    if counts["train"] < 2000:  # which would otherwise get too few steps
        return {"width": 64, "epochs": 60, "batch_size": 128}
    return {}
