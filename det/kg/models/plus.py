"""DET+: models side by side. Each has a loss of its own, and none sends a gradient into another."""

from collections.abc import Iterator
from functools import partial
from typing import Self

import torch
from torch import Tensor, nn

from det.core.config import Rate, Settings
from det.core.trainer import Term
from det.kg.config import LARGE
from det.kg.facts import Facts
from det.kg.graph import KnowledgeGraph
from det.kg.models.base import Evidence, KGModel
from det.kg.models.det import DET, DETConfig
from det.kg.models.paths import PathConfig, Paths, mean_degree
from det.kg.models.text import TextConfig, TextPaths
from det.kg.spelling import Spelling

_WITHOUT_DET = {"lr": 0.01, "embedding_lr": 0.02, "shared_queries": 1}


class Ensemble(KGModel):
    def __init__(self, facts: Facts, config: PathConfig, members: dict[str, KGModel], shares: list[float]) -> None:
        super().__init__(facts, config)
        self.members, self.shares = nn.ModuleDict(members), shares

    def each(self) -> list[KGModel]:
        return list(self.members.values())  # type: ignore[arg-type]

    def terms(self) -> list[Term]:
        return [term for member in self.each() for term in member.terms()]

    def forward(self, source: Tensor, relation: Tensor) -> Tensor:
        scores = [share * member(source, relation) for share, member in zip(self.shares, self.each(), strict=False)]
        return sum(scores[1:], scores[0])

    def evidence(self, query: Tensor, spelling: Spelling) -> Iterator[Evidence]:
        for share, member in zip(self.shares, self.each(), strict=False):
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

    def ready(self) -> Self:
        for member in self.each():
            member.ready()
        return self.eval()


class PlusConfig(TextConfig, DETConfig):
    path_weight: Rate = 1.0

    @property
    def label(self) -> str:
        return self.labelled("det+text" if self.text_links or self.text_score else "det+")

    def defaults_for(self, graph: KnowledgeGraph) -> Settings:
        defaults = super().defaults_for(graph) | {"path_weight": 3.0 if mean_degree(graph) < 10 else 0.6}
        if len(graph.entities) >= LARGE:  # DET's table and its optimiser would leave the paths no memory
            defaults["width"] = 64
        return defaults


class Plus(Ensemble):
    Config = PlusConfig

    def __init__(self, facts: Facts, config: PlusConfig) -> None:
        members: dict[str, KGModel] = {"det": DET(facts, config)}
        if config.path_length or config.text_score:
            members["paths"] = TextPaths(facts, config)
        super().__init__(facts, config, members, [1, config.path_weight])

    def terms(self) -> list[Term]:
        det, *paths = self.each()
        return det.terms() + [Term(partial(each.loss, prior=self._prior), False) for each in paths]  # type: ignore[call-arg]

    @torch.no_grad()
    def _prior(self, rows: Tensor, candidates: Tensor) -> Tensor:
        """DET's scores as it gives them in training. The more the paths outweigh it, the less they may lean on it."""
        det = self.det
        assert det
        context, hidden = det.training_context(rows[:, None])
        y = det.ask(rows[:, 0].masked_fill(hidden, det.unknown), rows[:, 1], context, det.semantic_ids[rows[:, 0]])
        scores: Tensor = y @ det.entities.weight[candidates].T / max(1, self.config.path_weight)
        return scores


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
        super().__init__(facts, config, {"paths": TextPaths(facts, config)}, [1])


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
        super().__init__(facts, config, {"paths": Paths(facts, config)}, [1])
