"""Reading the names and descriptions of a graph's entities and relations."""

from dataclasses import replace

from det.errors import DetError, warn
from det.io.layout import Layout
from det.io.tables import Source, read_table
from det.kg.graph import KnowledgeGraph

_HEADINGS = {
    "id": ("id", "entity", "entityid"),
    "name": ("name", "label", "title"),
    "description": ("description", "definition", "text"),
}


def read_names(source: Source) -> dict[str, tuple[str, ...]]:
    """Each id's name and description. Either may be empty, and names need not be unique."""
    table = read_table(source, Layout(_HEADINGS, needed=2, bare=2))
    table.warn_of_others()
    ids, rows = table.names("id"), dict[str, tuple[str, ...]]()
    texts = zip(*(table.columns.get(column, [""] * len(ids)) for column in ("name", "description")), strict=True)
    for row, (id, text) in enumerate(zip(ids, texts, strict=True)):
        if rows.setdefault(id, text) != text:
            raise table.error(row, f"'{id}' has another name or description already")
    return rows


def with_names(graph: KnowledgeGraph, source: Source) -> KnowledgeGraph:
    rows, entities = read_names(source), set(graph.entities)
    unknown = rows.keys() - entities - set(graph.relations)
    if len(unknown) == len(rows):
        raise DetError(f"no id among the names is one of the graph's, such as '{graph.entities[0]}'")
    if unknown:
        warn(f"left out the names of {len(unknown)} ids that the graph lacks, such as '{min(unknown)}'")
    labels = {id: rows[id][0] for id in sorted(rows.keys() - unknown) if rows[id][0]}
    texts = {id: rows[id] for id in sorted(entities & rows.keys())}
    return replace(graph, labels={**graph.labels, **labels}, texts={**graph.texts, **texts})
