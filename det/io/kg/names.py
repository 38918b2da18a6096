"""Reading the names and descriptions of a graph's entities and relations."""

from dataclasses import replace

from det.core.errors import DetError, warn
from det.io.tables import Layout, Source, read_table
from det.kg.graph import KnowledgeGraph

_HEADINGS = {"id": ("entity", "entityid"), "name": ("label", "title"), "description": ("definition", "text")}


def with_names(graph: KnowledgeGraph, source: Source) -> KnowledgeGraph:
    """A row may lack its name or its description, and an entity its row. Names need not be unique."""
    table = read_table(source, Layout(_HEADINGS, needed=2, bare=True, optional=1))
    table.warn_of_others()
    ids, entities = table.names("id"), set(graph.entities)
    rows: dict[str, tuple[str, ...]] = {}
    texts = zip(*(table.columns.get(column, [""] * len(ids)) for column in ("name", "description")), strict=True)
    for row, (id, text) in enumerate(zip(ids, texts, strict=True)):
        if rows.setdefault(id, text) != text:
            raise table.error(row, f"'{id}' has another name or description already")
    unknown = rows.keys() - entities - set(graph.relations)
    if len(unknown) == len(rows):
        raise DetError(f"{table.name}: no id is an entity or a relation of the graph, such as '{graph.entities[0]}'")
    if unknown:
        warn(f"{table.name}: left out {len(unknown)} ids that the graph lacks, such as '{min(unknown)}'")
    labels = {id: rows[id][0] for id in sorted(rows.keys() - unknown) if rows[id][0]}
    return replace(
        graph, labels={**graph.labels, **labels}, texts={id: rows[id] for id in sorted(entities & rows.keys())}
    )
