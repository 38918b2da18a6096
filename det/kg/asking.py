"""What the commands on a trained KG model share: from names to numbers and back."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from det.core.answers import Names
from det.errors import DetError, warn
from det.io.layout import Layout
from det.io.tables import Chosen, Source, Table, read_table
from det.kg.graph import KnowledgeGraph
from det.kg.reading import TRIPLES, triples_of, warn_of_labels


@lru_cache(1)
def lookups(graph: KnowledgeGraph) -> tuple[Names, Names]:
    """For entities and for relations."""
    return Names(graph.entities, "entity", graph.labels), Names(graph.relations, "relation", graph.relation_labels())


def numbered_triples(graph: KnowledgeGraph, source: Source, columns: Chosen = None) -> tuple[Table, list[int], Tensor]:
    """A table of triples, the rows whose names the graph knows, and those as numbers. The others are counted."""
    table, (entities, relations) = read_table(source, TRIPLES, columns), lookups(graph)
    rows = [(entities.get(h), relations.get(r), entities.get(t)) for h, r, t in triples_of(table)]
    known = [row for row, ids in enumerate(rows) if None not in ids]
    warn_of_unknown(table, known)
    return table, known, torch.tensor([rows[row] for row in known])


def triples_of_one_kind(graph: KnowledgeGraph, source: Source, columns: Chosen) -> Tensor:
    """Those of a table that are all taken for true, or all for false."""
    table, _, triples = numbered_triples(graph, source, columns)
    warn_of_labels(table)
    return triples


def warn_of_unknown(table: Table, known: list[int]) -> None:
    unknown = set(range(len(table.others))) - set(known)
    if not known:
        raise DetError(f"{table.name}: every row has an entity or a relation that this run does not know")
    if unknown:
        warn(f"{table.place(min(unknown))}: unknown entity or relation; {len(unknown)} such rows have no answer")


def with_names(graph: KnowledgeGraph, table: pd.DataFrame, column: str) -> pd.DataFrame:
    """`table` with a last column that names the ids in `column`, if the graph has names."""
    labels = graph.relation_labels() if column == "relation" else graph.labels
    return table.assign(name=table[column].map(lambda id: labels.get(id, id))) if graph.labels else table


def with_all_names(graph: KnowledgeGraph, triples: pd.DataFrame) -> pd.DataFrame:
    """`triples` with last columns that name their heads and tails, if the graph has names."""
    names = {f"{end}_name": with_names(graph, triples, end)["name"] for end in ("head", "tail") if graph.labels}
    return triples.assign(**names)


def allowed_entities(graph: KnowledgeGraph, candidates: Source | Sequence[str] | None) -> Tensor:
    """A mask of the entities that `candidates` lists, or of all."""
    if candidates is None:
        return torch.ones(len(graph.entities), dtype=torch.bool)
    if not isinstance(candidates, str | Path | pd.DataFrame):
        candidates = pd.DataFrame({"entity": list(candidates)})
    table = read_table(candidates, Layout({"entity": ("entity", "id", "candidate", "name")}, needed=1, bare=1))
    numbers = [lookups(graph)[0].get(name) for name in table.names("entity")]
    known = [row for row, number in enumerate(numbers) if number is not None]
    warn_of_unknown(table, known)
    return torch.zeros(len(graph.entities), dtype=torch.bool).index_fill_(
        0, torch.tensor([numbers[r] for r in known]), True
    )
