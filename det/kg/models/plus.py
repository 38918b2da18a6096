"""The models of DET+: which members each has, and the defaults that it takes from the graph."""

import math

from det.core.config import Settings
from det.kg.config import LARGE
from det.kg.facts import Facts
from det.kg.graph import KnowledgeGraph
from det.kg.models.base import KGModel
from det.kg.models.det import DET, DETConfig
from det.kg.models.ensemble import Ensemble
from det.kg.models.paths import PathConfig, Paths, mean_degree
from det.kg.models.text import TextConfig, TextPaths

# Under the reranker, a larger DET gains little for its time.
_SMALL_DET = {
    "expansion": 1,
    "dropout": 0,
    "answer_dropout": 0.1,
    "label_smoothing": 0.25,
    "masked_answers": 32,
    "hide_fetched": True,
    "muon_every": 2,
}
# With few edges an entity, the paths do most of the work.
_SPARSE = {
    "width": 64,
    "lr": 0.012,
    "embedding_lr": 0.02,
    "source_dropout": 0.8,
    "embedding_dropout": 0.15,
    "shared_queries": 2,
    "path_queries": 64,
}
# With many, DET has edges to fill a large context and a large group of queries, and longer paths reach everything.
_DENSE = {
    "width": 96,
    "lr": 0.01,
    "embedding_lr": 0.015,
    "source_dropout": 0.4,
    "embedding_dropout": 0.25,
    "neighbors": 32,
    "shared_queries": 8,
    "path_length": 2,
    "path_width": 64,
    "path_edges": 256,
}
_DENSE_AND_LONG = _DENSE | {
    "width": 128,
    "lr": 0.007,
    "embedding_lr": 0.01,
    "muon_every": 4,
    "source_dropout": 0.5,
    "embedding_dropout": 0.3,
    "answer_dropout": 0.2,
    "neighbors": 48,
    "path_queries": 12,
}
_WITHOUT_DET = {"lr": 0.01, "embedding_lr": 0.02, "shared_queries": 1}


class PlusConfig(TextConfig, DETConfig):
    @property
    def label(self) -> str:
        return self.labelled("det+text" if self.text_links or self.text_score else "det+")

    def defaults_for(self, graph: KnowledgeGraph) -> Settings:
        defaults, triples = {"fetch_weight": 0.1} | super().defaults_for(graph) | _SMALL_DET, len(graph.train)
        is_dense = mean_degree(graph) >= 16
        defaults |= (_DENSE_AND_LONG if triples >= 100_000 else _DENSE) if is_dense else _SPARSE
        if len(graph.entities) >= LARGE:  # a wider table and its optimiser would leave the paths no memory
            return defaults | {"width": 64, "path_queries": 16}
        batch = min(1024, max(128, 2 ** round(math.log2(triples / 32))))
        each_epoch = math.ceil(2 * triples / batch)
        steps = min(6400 if is_dense else 2400, max(450, 14 * each_epoch))
        epochs = min(60, max(3, round(steps / each_epoch)))
        return defaults | {"batch_size": batch, "epochs": epochs, "search_every": math.ceil(epochs / 3)}


class Plus(Ensemble):
    Config = PlusConfig

    def __init__(self, facts: Facts, config: PlusConfig) -> None:
        members: dict[str, KGModel] = {"det": DET(facts, config)}
        if config.path_length or config.text_score:
            members["paths"] = TextPaths(facts, config)
        super().__init__(facts, config, members)


class PlusTextConfig(TextConfig):
    @property
    def uses_texts(self) -> bool:
        return True

    def defaults_for(self, graph: KnowledgeGraph) -> Settings:
        defaults = super().defaults_for(graph) | _WITHOUT_DET | {"text_links": True, "text_score": True, "lr": 0.005}
        return defaults | {"answer_dropout": 0, "label_smoothing": 0, "masked_answers": 16}


class PlusText(Ensemble):
    Config = PlusTextConfig
    takes_new_entities = True

    def __init__(self, facts: Facts, config: PlusTextConfig) -> None:
        super().__init__(facts, config, {"paths": TextPaths(facts, config)})


class InductiveConfig(PathConfig):
    def defaults_for(self, graph: KnowledgeGraph) -> Settings:
        defaults, batch = super().defaults_for(graph) | _WITHOUT_DET, 32
        # Short paths are cheap, which pays for wider states and more queries. On few triples, those would overfit.
        if defaults["path_length"] <= 4 and len(graph.train) >= 8000:
            batch, defaults = 64, defaults | {"path_width": 64, "path_edges": 256, "weight_decay": 0.2}
        steps = min(250, -(-2 * len(graph.train) // batch))
        schedule = {"max_steps": 250, "epochs": round(1500 / steps), "validate_every": 1000}
        return defaults | schedule | {"batch_size": batch, "path_queries": batch}


class Inductive(Ensemble):
    Config = InductiveConfig
    takes_new_entities = True

    def __init__(self, facts: Facts, config: InductiveConfig) -> None:
        super().__init__(facts, config, {"paths": Paths(facts, config)})
