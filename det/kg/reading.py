"""Reading triples from a user's files or DataFrame, and pointing out what would mislead in them."""

import hashlib
import json
from itertools import combinations
from pathlib import Path

import torch

from det.core.data import SPLITS
from det.errors import DetError, warn
from det.io.tables import Chosen, Layout, Source, Table, file_in, heading_key, read_table
from det.kg.graph import KnowledgeGraph, Triple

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
    """Split one table's distinct triples 80/10/10, in the order of a hash of each triple and the seed.

    So a triple keeps its split when others come or go. It shares its hash with its mirror, which would give it away.
    """
    triples = sorted(distinct_triples(source, columns))
    keys = [hashlib.md5(json.dumps([seed, r, *sorted((h, t))]).encode()).digest() for h, r, t in triples]
    held_out, order = len(triples) // 10, sorted(keys)
    if not held_out:
        raise DetError(f"the data has {len(triples)} distinct triples; splitting it takes at least 10")
    valid = order[held_out - 1]
    test = order[sum(key <= valid for key in order) + held_out - 1]
    splits: list[list[Triple]] = [[], [], []]
    for triple, key in zip(triples, keys, strict=True):
        splits[1 if key <= valid else 2 if key <= test else 0].append(triple)
    return KnowledgeGraph.from_triples(splits[0], splits[1], splits[2])


def review(graph: KnowledgeGraph) -> KnowledgeGraph:
    """Warn of held-out triples that are too easy, or that no model can answer."""
    held_out = torch.cat([graph.valid, graph.test])
    # Only these can be mirrors. A set of all the triples of a large graph would take much memory.
    near = torch.isin(graph.train[:, 0], held_out[:, 2]) & torch.isin(graph.train[:, 2], held_out[:, 0])
    train = {*map(tuple, graph.train[near].tolist())}
    if mirrored := sum(h != t and (t, r, h) in train for h, r, t in held_out.tolist()):
        share = mirrored / len(held_out)
        warn(f"{share:.1%} of the held-out triples have their mirror in training, and are easy to find")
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
