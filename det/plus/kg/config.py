"""The settings that go beyond the paper on knowledge graphs, and the defaults that each model takes from the data."""

import math
from typing import Any, Literal

import torch
from torch import Tensor

from det.core.config import Count, Rate, Share, Size
from det.kg.config import KGConfig
from det.kg.graph import KnowledgeGraph


class PlusConfig(KGConfig):
    """docs/settings.md describes each."""

    extended = True

    model: Literal["det", "det-text", "det+", "det+text", "det+inductive"] = "det"
    embeddings: bool = True

    path_length: Count = 0
    path_edges: Size = 512
    path_queries: Size = 32
    path_weight: Rate = 1.0
    path_width: Size = 32
    answer_counts: bool = True
    profiles: bool = False

    text_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    text_fetch: bool = False
    text_links: bool = False
    text_score: bool = False
    text_width: Size = 512
    text_holdout: Share = 0.15

    @property
    def uses_texts(self) -> bool:
        return "text" in self.model

    def defaults_for(self, graph: KnowledgeGraph) -> dict[str, Any]:
        defaults = super().defaults_for(graph)
        if self.model == "det-text":  # the texts fetch, so the fetching loss has nothing to teach
            return defaults | {"text_fetch": True, "semantic_neighbors": 8, "fetch_weight": 0}
        if "+" not in self.model:
            return defaults
        queries = 2 * len(graph.train)
        entities = len(graph.train[:, ::2].unique())
        degree = max(2.0, queries / entities)
        # Paths should be just long enough to reach most entities. On a dense graph they then need many edges.
        length = min(6, max(2, round(math.log(entities) / math.log(degree))))
        defaults |= {"path_length": length, "path_edges": 512 if length > 3 else 1024, "profiles": True}
        defaults |= {"path_weight": 3.0 if degree < 10 else 0.6, "hide": _hide(graph), "validate_every": 6}
        if len(graph.train) >= 10_000:  # paths learn in fewer epochs than embeddings do
            defaults["epochs"] = min(12, defaults.get("epochs", 12))
        if len(graph.entities) >= 100_000:  # DET's table and its optimiser would leave the paths no memory
            defaults["width"] = 64
        if self.model == "det+":
            return defaults
        defaults |= {"embeddings": False, "path_weight": 1.0, "lr": 0.01, "embedding_lr": 0.02, "shared_queries": 1}
        if self.model == "det+text":
            defaults |= {"text_links": True, "text_score": True, "lr": 0.005, "answer_dropout": 0, "label_smoothing": 0}
            return defaults | {"masked_answers": 16}
        batch = 32
        # Short paths are cheap, which pays for wider states and more queries. On few triples, those would overfit.
        if length <= 4 and len(graph.train) >= 8000:
            batch, defaults = 64, defaults | {"path_width": 64, "path_edges": 256, "weight_decay": 0.2}
        steps = min(250, -(-queries // batch))
        schedule = {"max_steps": 250, "epochs": round(1500 / steps), "validate_every": 1000}
        return defaults | schedule | {"batch_size": batch, "path_queries": batch}


def _hide(graph: KnowledgeGraph) -> str:
    """`pair` if training often links a pair of entities twice, but validation hardly ever asks about a linked pair."""

    def pairs(triples: Tensor) -> Tensor:
        ends = triples[:, ::2].sort().values
        return ends[:, 0] * len(graph.entities) + ends[:, 1]

    linked, links = pairs(graph.train).unique(return_counts=True)
    twice = links[links > 1].sum() / len(graph.train)
    return "pair" if torch.isin(pairs(graph.valid), linked).float().mean() < 0.1 * twice else "edge"
