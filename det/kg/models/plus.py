"""DET+: models side by side. Each has a loss of its own, and none sends a gradient into another."""

import math
from collections.abc import Iterator
from typing import Self

import torch
from torch import Tensor, nn

from det.core.config import Settings
from det.core.trainer import Term
from det.kg.config import LARGE
from det.kg.facts import Facts
from det.kg.graph import KnowledgeGraph
from det.kg.models.base import Embedded, Evidence, KGModel
from det.kg.models.det import DET, DETConfig
from det.kg.models.paths import PathConfig, Paths, mean_degree
from det.kg.models.text import TextConfig, TextPaths
from det.kg.spelling import Spelling

_SMALL_DET = {
    "width": 96,
    "expansion": 1,
    "lr": 0.01,
    "embedding_lr": 0.015,
    "muon_every": 2,
    "dropout": 0,
    "source_dropout": 0.4,
    "embedding_dropout": 0.25,
    "answer_dropout": 0.1,
    "label_smoothing": 0.25,
    "masked_answers": 32,
    "hide_fetched": True,
}
_WITHOUT_DET = {"lr": 0.01, "embedding_lr": 0.02, "shared_queries": 1}


class Ensemble(KGModel):
    shares: Tensor  # of each member's score

    def __init__(self, facts: Facts, config: PathConfig, members: dict[str, KGModel]) -> None:
        super().__init__(facts, config)
        self.members = nn.ModuleDict(members)
        self.register_buffer("shares", torch.full((len(members),), 1 / len(members)))

    def each(self) -> list[KGModel]:
        return list(self.members.values())  # type: ignore[arg-type]

    def terms(self) -> list[Term]:
        return [term for member in self.each() for term in member.terms()]

    def forward(self, source: Tensor, relation: Tensor) -> Tensor:
        return self.opinions(source, relation)[0]

    def opinions(self, source: Tensor, relation: Tensor) -> list[Tensor]:
        scores = [member(source, relation) for member in self.each()]
        if len(scores) == 1:
            return scores
        return [torch.tensordot(self.shares, torch.stack(scores), 1), *scores]

    def opinions_count(self) -> int:
        return 1 if len(self.members) == 1 else 1 + len(self.members)

    def embedded(self) -> list[Embedded]:
        return [embedded for member in self.each() for embedded in member.embedded()]

    def evidence(self, query: Tensor, spelling: Spelling) -> Iterator[Evidence]:
        for share, member in zip(self.shares.tolist(), self.each(), strict=True):
            yield from (piece._replace(effect=share * piece.effect) for piece in member.evidence(query, spelling))

    def on(self, facts: Facts) -> Self:
        other = super().on(facts)
        other.members = nn.ModuleDict({name: m.on(facts) for name, m in zip(self.members, self.each(), strict=True)})
        return other

    @property
    def det(self) -> DET | None:
        return self.each()[0].det

    def refresh(self) -> None:
        for member in self.each():
            member.refresh()


class PlusConfig(TextConfig, DETConfig):
    @property
    def label(self) -> str:
        return self.labelled("det+text" if self.text_links or self.text_score else "det+")

    def defaults_for(self, graph: KnowledgeGraph) -> Settings:
        """A small DET, trained briefly: under the reranker, a larger one gains little for its time."""
        defaults, triples = super().defaults_for(graph) | _SMALL_DET, len(graph.train)
        defaults.setdefault("fetch_weight", 0.1)
        if mean_degree(graph) >= 16:  # an entity then has edges to fill a large context, and a large group of queries
            defaults |= {"neighbors": 32, "shared_queries": 8, "path_width": 64, "path_edges": 256}
        else:
            defaults |= {"shared_queries": 2, "source_dropout": 0.6}
        if len(graph.entities) >= LARGE:  # DET's table and its optimiser would leave the paths no memory
            return defaults | {"width": 64}
        batch = min(1024, max(128, 2 ** round(math.log2(triples / 32))))
        epochs = min(60, max(4, round(_steps(triples) * batch / (2 * triples))))
        return defaults | {"batch_size": batch, "epochs": epochs, "search_every": -(-epochs // 3)}


def _steps(triples: int) -> float:
    return 900 * max(0.5, triples / 33_000) ** 0.7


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
