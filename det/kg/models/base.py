"""What every model of a knowledge graph gives: a loss, scores, evidence, and itself on another graph."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn

from det.core.trainer import Term
from det.kg.config import KGConfig
from det.kg.facts import Facts
from det.kg.spelling import Spelling

if TYPE_CHECKING:
    from det.kg.models.det import DET


class Evidence(NamedTuple):
    kind: str
    evidence: str
    effect: float  # the fall in the answer's score without it


class Embedded(NamedTuple):
    """Scores of the form `ask(source, relation) @ table.T`."""

    table: Tensor
    ask: Callable[[Tensor, Tensor], Tensor]


class KGModel(nn.Module):
    """Answers queries (source, relation, ?). The second half of the relations are reciprocals, which ask for heads.

    A new model needs only `loss` and `forward`.
    """

    Config: ClassVar[type[KGConfig]] = KGConfig
    takes_new_entities: ClassVar[bool] = False  # whether its weights hold for any entities

    def __init__(self, facts: Facts, config: Any) -> None:
        super().__init__()
        self.facts, self.config, self._is_ready = facts, config, False
        self.register_load_state_dict_post_hook(lambda model, _: setattr(model, "_is_ready", False))

    def loss(self, batch: Tensor) -> Tensor:
        """`batch` [S, G, 3] has rows (source, relation, answer) of `facts`. The G of a group share their source."""
        raise NotImplementedError

    def forward(self, source: Tensor, relation: Tensor) -> Tensor:
        """[B, entities]: every entity's score as the answer to each query."""
        raise NotImplementedError

    def terms(self) -> list[Term]:
        """The loss, in the parts that can be compiled and those that cannot."""
        return [Term(self.loss, compilable=False)]

    def evidence(self, query: Tensor, spelling: Spelling) -> Iterator[Evidence]:
        """What speaks for one `query`, a row (source, relation, answer)."""
        yield from ()

    def opinions(self, source: Tensor, relation: Tensor) -> list[Tensor]:
        """The model's scores and then, if it has several members, each one's. The reranker weighs them all."""
        return [self(source, relation)]

    def opinions_count(self) -> int:
        return 1

    def weigh_members(self, valid: Tensor) -> None:
        """If the model has several members, choose on these validation triples how much each counts."""

    def embedded(self) -> list[Embedded]:
        """The model's embeddings of entities. With them, the reranker finds voters and asks queries in reverse."""
        return []

    def cross_validated(self, triples: Tensor) -> Iterator[tuple[Self, Tensor]]:
        """Forms of the model, each with a mask of the validation `triples` that it has not learnt from."""
        yield self, torch.ones_like(triples[:, 0], dtype=torch.bool)

    def on(self, facts: Facts) -> Self:
        """The same weights on another graph. What was cached stays, unless it is then `refreshed`."""
        other = copy(self)
        other.facts, other._buffers, other._modules = facts, dict(self._buffers), dict(self._modules)
        return other

    @property
    def det(self) -> "DET | None":
        """The DET that the model is or holds, which has attention and semantic neighbours to look at."""
        return None

    def refresh(self) -> None:
        """Work out whatever the model caches. This comes before each epoch, and before answering."""

    def ready(self) -> Self:
        """The model in evaluation mode, with fresh caches."""
        return self if self._is_ready else self.refreshed()

    def refreshed(self) -> Self:
        self.eval().refresh()
        self._is_ready = True
        return self

    def train(self, mode: bool = True) -> Self:
        self._is_ready = self._is_ready and not mode
        return super().train(mode)
