"""A model's numbers, in the graph's own words."""

from collections.abc import Iterable, Sequence

from det.kg.graph import KnowledgeGraph


class Spelling:
    def __init__(self, graph: KnowledgeGraph) -> None:
        self.graph, self.relations = graph, relation_names(graph, labelled=True)

    def entity(self, number: int) -> str:
        id = self.graph.entities[number]
        return self.graph.labels.get(id, id)

    def path(self, start: int, steps: Iterable[Sequence[int]]) -> str:
        """Such as `dog -[is a]-> canine <-[is a]- wolf`, for `steps` of (relation, entity)."""
        text, forward = self.entity(start), len(self.graph.relations)
        for relation, entity in steps:
            name = self.relations[relation % forward]
            text += f" -[{name}]-> " if relation < forward else f" <-[{name}]- "
            text += self.entity(entity)
        return text


def relation_names(graph: KnowledgeGraph, labelled: bool = False) -> list[str]:
    """By the model's ids: the graph's relations, their reciprocals, and the link from an entity to itself."""
    labels = graph.relation_labels() if labelled else {}
    names = [labels.get(id, id) for id in graph.relations]
    return [*names, *(f"{name} (inverse)" for name in names), "(self)"]
