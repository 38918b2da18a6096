"""A knowledge graph in memory and in a run folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import pandas as pd
import torch
from torch import Tensor

from det.core.data import SPLITS, Stored, split_number
from det.errors import DetError
from det.io.limits import check_sizes
from det.kg.ties import tied_relations

Triple = tuple[str, str, str]


@dataclass(frozen=True, eq=False)
class KnowledgeGraph:
    """Three splits of rows (head, relation, tail), which index `entities` and `relations`.

    `labels` gives some entities and relations a readable name, for display only, and `texts` has entities' names and
    descriptions.
    """

    entities: list[str]
    relations: list[str]
    train: Tensor
    valid: Tensor
    test: Tensor
    labels: Mapping[str, str] = field(default_factory=dict)
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    new_facts: Tensor | None = None  # of an inductive benchmark: the second graph, of which the test triples are asked
    ties: Tensor | None = None  # if we split the triples: each relation's group, as `det.kg.ties` found them
    text_means: Tensor | None = None  # these three are what `det.kg.texts` made of the texts
    text_vectors: Tensor | None = None
    text_links: Tensor | None = None

    @classmethod
    def from_triples(
        cls,
        train: Sequence[Triple],
        valid: Sequence[Triple],
        test: Sequence[Triple],
        labels: Mapping[str, str] | None = None,
    ) -> Self:
        """Number the names in sorted order, so that no id depends on the order of triples or on their split."""
        splits = train, valid, test
        entities = sorted({name for split in splits for head, _, tail in split for name in (head, tail)})
        relations = sorted({relation for split in splits for _, relation, _ in split})
        entity, relation = ({name: i for i, name in enumerate(names)} for names in (entities, relations))
        train_ids, valid_ids, test_ids = (
            torch.tensor([(entity[h], relation[r], entity[t]) for h, r, t in split], dtype=torch.long).view(-1, 3)
            for split in splits
        )
        return cls(entities, relations, train_ids, valid_ids, test_ids, labels or {})

    def __post_init__(self) -> None:
        check_sizes(self.counts())
        for name in SPLITS:
            if not len(self.split(name)):
                raise DetError(f"the {name} split has no triples")

    def __repr__(self) -> str:
        return f"KnowledgeGraph({', '.join(f'{name}={count}' for name, count in self.counts().items())})"

    def split(self, name: str) -> Tensor:
        return (self.train, self.valid, self.test)[split_number(name)]

    def every_fact(self) -> Tensor:
        return torch.cat([self.train, self.valid, self.test, *([] if self.new_facts is None else [self.new_facts])])

    def relation_labels(self) -> dict[str, str]:
        """Where an entity and a relation have one id, as when both count from 0, the name is the entity's."""
        named = (self.labels.keys() & set(self.relations)).difference(self.entities)
        return {id: self.labels[id] for id in named}

    def tied(self) -> Tensor:
        return tied_relations(self.every_fact(), len(self.relations)) if self.ties is None else self.ties

    def spelt(self, triples: Tensor) -> pd.DataFrame:
        """Rows of numbers as the ids of their `head`, `relation` and `tail`."""
        entities, (head, relation, tail) = pd.Index(self.entities), triples.cpu().T.numpy()
        return pd.DataFrame(
            {"head": entities[head], "relation": pd.Index(self.relations)[relation], "tail": entities[tail]}
        )

    def counts(self) -> dict[str, int]:
        """How many entities, relations and triples of each split there are."""
        sizes = {name: len(self.split(name)) for name in SPLITS}
        return {"entities": len(self.entities), "relations": len(self.relations), **sizes}

    def stored(self) -> Stored:
        names = {"entities": self.entities, "relations": self.relations, "labels": dict(self.labels)}
        names |= {"texts": dict(self.texts)} if self.texts else {}
        return Stored({key: value for key, value in vars(self).items() if isinstance(value, Tensor)}, names)
