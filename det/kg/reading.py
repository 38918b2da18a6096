"""Reading triples from a user's files or DataFrame, and pointing out what would mislead in them."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import torch

from det.core.data import SPLITS, split_by_keys
from det.errors import DetError, warn
from det.io.tables import Chosen, Layout, Source, Table, file_in, heading_key, read_table
from det.kg.graph import KnowledgeGraph, Triple
from det.kg.ties import given_away, keys_of, tied_relations

HEADINGS = {
    "head": ("head", "subject", "source", "from", "headentity", "entity1", "h", "s"),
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
    ),
    "tail": ("tail", "object", "target", "to", "tailentity", "entity2", "t", "o"),
}
TRIPLES = Layout(HEADINGS, needed=3, bare=3, advice="; --columns (columns=) names the head, relation and tail")


def read_folder(folder: Path, columns: Chosen = None) -> KnowledgeGraph:
    """Read the `train`, `valid` and `test` files of `folder`. The splits stay as given, even if they overlap."""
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
    whole = KnowledgeGraph.from_triples(triples, triples[:1], triples[:1])
    ties = tied_relations(whole.train, len(whole.relations))
    keys = [
        (whole.relations[r], whole.entities[a], whole.entities[b]) for r, a, b in keys_of(whole.train, ties).tolist()
    ]
    split = split_by_keys(keys, len(triples) // 10, seed)
    return replace(
        whole, train=whole.train[split == 0], valid=whole.train[split == 1], test=whole.train[split == 2], ties=ties
    )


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
    if not columns:
        table.warn_of_others()
    if not table.has_header:
        _warn_of_guesses(table)
    if len(distinct := list(dict.fromkeys(triples))) < len(triples):
        warn(f"{table.name}: left out {len(triples) - len(distinct)} duplicate triples")
    return distinct


def _warn_of_guesses(table: Table) -> None:
    heads, relations, tails = (table.columns[column] for column in HEADINGS)
    mentions = sum(column.count(name) for column in (heads, tails) for name in (heads[0], tails[0]))
    lone = relations.count(relations[0]) == 1 and mentions == 2
    like_a_heading = any(heading_key(table.columns[c][0]) in names[:4] for c, names in HEADINGS.items())
    if lone and (like_a_heading or len(set(relations)) < len(relations) / 2):
        warn(f"{table.place(0)} was read as a triple; if it is a header, name the columns head, relation and tail")
    for column, order in ((tails, "1,3,2"), (heads, "2,1,3")):
        if len(set(relations)) > 2 * len(set(column)) and len(set(relations) & {*heads, *tails}) > len(set(column)):
            cause = f"{len(set(relations))} relations, many of them entities too"
            warn(f"{table.name} has {cause}: if its columns are in another order, say so, as in --columns {order}")
