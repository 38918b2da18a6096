"""Reading triples from a user's files or DataFrame, and pointing out what would mislead in them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import torch

from det.core.data import SPLITS, split_by_keys
from det.errors import DetError, warn
from det.io.cells import is_number
from det.io.layout import Layout, heading_key
from det.io.tables import Chosen, Source, Table, file_in, read_table
from det.kg.graph import KnowledgeGraph, Triple
from det.kg.ties import given_away, keys_of, tied_relations

HEADINGS = {
    "head": ("head", "subject", "source", "from", "headentity", "entity1", "h", "s", ":startid"),
    "relation": (
        "relation",
        "predicate",
        "rel",
        "relationship",
        "property",
        "type",
        "r",
        "p",
        "metaedge",
        "interaction",
        ":type",
    ),
    "tail": ("tail", "object", "target", "to", "tailentity", "entity2", "t", "o", ":endid"),
}
TRIPLES = Layout(
    HEADINGS,
    needed=3,
    bare=3,
    advice="; --columns (columns=) names the head, relation and tail",
    together=("subject", "predicate", "object"),
)


def read_folder(folder: Path, columns: Chosen = None) -> KnowledgeGraph:
    """Read a user's `train`, `valid` and `test` files in `folder`. The splits stay as given, even if they overlap."""
    splits = {split: distinct_triples(file_in(folder, split), columns) for split in SPLITS}
    for earlier, later in combinations(SPLITS, 2):
        if leaked := set(splits[later]).intersection(splits[earlier]):
            cause = f"{len(leaked)} triples are also in {earlier}, such as {min(leaked)}"
            warn(f"{file_in(folder, later)}: {cause}; they inflate its scores")
    return KnowledgeGraph.from_triples(splits["train"], splits["valid"], splits["test"])


def split_triples(source: Source, seed: int, columns: Chosen = None) -> KnowledgeGraph:
    """Split one table's distinct triples 80/10/10. Those that give each other away stay together."""
    triples = sorted(distinct_triples(source, columns))
    if len(triples) < 10:
        raise DetError(f"the data has {len(triples)} distinct triples; splitting it takes at least 10")
    whole = KnowledgeGraph.from_triples(triples, triples[:1], triples[:1])  # which only numbers them
    rows, entities, relations = whole.train, whole.entities, whole.relations
    ties = tied_relations(rows, len(relations))
    keys = [(relations[relation], entities[a], entities[b]) for relation, a, b in keys_of(rows, ties).tolist()]
    split = split_by_keys(keys, len(rows) // 10, seed)
    return replace(whole, train=rows[split == 0], valid=rows[split == 1], test=rows[split == 2], ties=ties)


def review(graph: KnowledgeGraph) -> KnowledgeGraph:
    """Warn of held-out triples that are too easy, or that no model can answer."""
    if share := given_away(torch.cat([graph.valid, graph.test]), graph.train, graph.tied()).double().mean():
        warn(f"{share:.1%} of the held-out triples have their mirror or an inverse in training, and are easy to find")
    if unseen := len(graph.entities) - len(graph.train[:, ::2].unique()):
        warn(f"{unseen} entities occur only in held-out triples, so the model has no edge of theirs to learn from")
    return graph


def read_triples(source: Source, columns: Chosen = None) -> list[Triple]:
    return triples_of(read_table(source, TRIPLES, columns))


def triples_of(table: Table) -> list[Triple]:
    return list(zip(*map(table.names, HEADINGS), strict=True))


def distinct_triples(source: Source, columns: Chosen = None) -> list[Triple]:
    table = read_table(source, TRIPLES, columns)
    triples = triples_of(table)
    table.tell_origins(*(f"ignored '{heading}'" for heading in table.others if columns))
    warn_of_labels(table)
    if not columns:
        table.warn_of_others()
    if not (table.has_header or columns):
        _check_guesses(table)
    if len(distinct := list(dict.fromkeys(triples))) < len(triples):
        warn(f"{table.name}: left out {len(triples) - len(distinct)} duplicate triples")
    return distinct


def warn_of_labels(table: Table) -> None:
    """Every row counts alike, so a column that marks the false ones must not pass in silence."""
    for heading, column in table.others.items():
        if len(values := sorted(set(column))) == 2 and len(column) > 3:
            cause = f"the ignored column '{heading}' holds only '{values[0]:.20}' and '{values[1]:.20}'"
            warn(f"{table.name}: {cause}; if it tells true triples from false ones, keep the rows of one kind")


def _check_guesses(table: Table) -> None:
    """With no header, the columns were taken for head, relation and tail."""
    heads, relations, tails = (table.columns[column] for column in HEADINGS)
    if _is_weighted(heads, relations, tails):
        cause = "looks like pairs of entities with a weight, and has no relation"
        raise DetError(f"{table.name} {cause}: add a column of relations, and the header head, relation, tail")
    mentions = sum(column.count(name) for column in (heads, tails) for name in (heads[0], tails[0]))
    lone = relations.count(relations[0]) == 1 and mentions == 2
    like_a_heading = any(heading_key(table.columns[c][0]) in names[:4] for c, names in HEADINGS.items())
    if lone and (like_a_heading or len(set(relations)) < len(relations) / 2):
        warn(f"{table.place(0)} was read as a triple; if it is a header, name the columns head, relation and tail")
    for column, end, order in ((tails, "tails", "1,3,2"), (heads, "heads", "2,1,3")):
        if len(set(relations)) > 2 * len(set(column)):
            cause = f"{len(set(relations))} relations and only {len(set(column))} {end}"
            warn(f"{table.name} has {cause}: if its columns are in another order, say so, as in --columns {order}")


def _is_weighted(heads: list[str], middles: list[str], lasts: list[str]) -> bool:
    """Whether the middle column holds entities, and the last one numbers that are no ids."""

    def mostly(cells: list[str], test: Callable[[str], bool]) -> bool:
        return 2 * sum(map(test, cells[:1000])) > len(cells[:1000])

    if not mostly(lasts, is_number) or (mostly(heads, is_number) and mostly(lasts, str.isdecimal)):
        return False
    return mostly(middles, set(heads).__contains__)
