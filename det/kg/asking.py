"""What the commands on a trained KG model share: from names to numbers and back, and scores in chunks."""

from collections.abc import Iterator

import pandas as pd
import torch
from torch import Tensor

from det.core.answers import Names
from det.errors import DetError, warn
from det.io.tables import Chosen, Source, Table, read_table
from det.kg.graph import KnowledgeGraph
from det.kg.reading import TRIPLES, triples_of
from det.kg.task import KGTask


def lookups(graph: KnowledgeGraph) -> tuple[Names, Names]:
    """For entities and for relations."""
    return Names(graph.entities, "entity", graph.labels), Names(graph.relations, "relation", graph.labels)


def numbered_triples(graph: KnowledgeGraph, source: Source, columns: Chosen = None) -> tuple[Table, list[int], Tensor]:
    """A table of triples, the rows whose names the graph knows, and those as numbers. The others are counted."""
    table, (entities, relations) = read_table(source, TRIPLES, columns), lookups(graph)
    rows = [(entities.get(h), relations.get(r), entities.get(t)) for h, r, t in triples_of(table)]
    known = [row for row, ids in enumerate(rows) if None not in ids]
    warn_of_unknown(table, known)
    return table, known, torch.tensor([rows[row] for row in known])


def warn_of_unknown(table: Table, known: list[int]) -> None:
    unknown = set(range(len(table.others))) - set(known)
    if not known:
        raise DetError(f"{table.name}: every row has an entity or a relation that this run does not know")
    if unknown:
        warn(f"{table.place(min(unknown))}: unknown entity or relation; {len(unknown)} such rows have no answer")


def with_names(graph: KnowledgeGraph, table: pd.DataFrame, column: str) -> pd.DataFrame:
    """`table` with a last column that names the ids in `column`, if the graph has names."""
    return table.assign(name=table[column].map(lambda id: graph.labels.get(id, id))) if graph.labels else table


def scored_chunks(task: KGTask, queries: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Some rows (source, relation, ...) at a time, with each entity's score as their answer."""
    model = task.model.ready()
    for batch in queries.to(task.device).split(64):
        with torch.no_grad():
            scores = model(batch[:, 0], batch[:, 1])
        yield batch, scores
