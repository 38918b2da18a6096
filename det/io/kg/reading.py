"""Reading triples from a user's files or DataFrame."""

import random
from itertools import combinations
from pathlib import Path

from det.core.data import SPLITS
from det.core.errors import DetError, warn
from det.io.tables import Layout, Source, Table, file_in, read_table
from det.kg.graph import KnowledgeGraph, Triple

HEADINGS = {
    "head": ("subject", "source", "from", "headentity", "entity1", "h", "s"),
    "relation": ("predicate", "rel", "relationship", "property", "type", "r", "p"),
    "tail": ("object", "target", "to", "tailentity", "entity2", "t", "o"),
}


def read_folder(folder: Path) -> KnowledgeGraph:
    """Read the `train`, `valid` and `test` files of `folder`. The splits stay as given, even if they overlap."""
    splits = {split: _distinct(file_in(folder, split)) for split in SPLITS}
    for earlier, later in combinations(SPLITS, 2):
        if leaked := set(splits[later]).intersection(splits[earlier]):
            cause = f"{len(leaked)} triples are also in {earlier}, such as {min(leaked)}"
            warn(f"{file_in(folder, later)}: {cause}; they inflate its scores")
    return KnowledgeGraph.from_triples(splits["train"], splits["valid"], splits["test"])


def split_triples(source: Source, seed: int) -> KnowledgeGraph:
    """Split one table's distinct triples 80/10/10. The split depends on the seed, not on the order of the rows."""
    triples = sorted(_distinct(source))
    held_out = len(triples) // 10
    if not held_out:
        raise DetError(f"the data has {len(triples)} distinct triples; splitting it takes at least 10")
    random.Random(seed).shuffle(triples)
    return KnowledgeGraph.from_triples(triples[2 * held_out :], triples[:held_out], triples[held_out : 2 * held_out])


def read_triples(source: Source) -> list[Triple]:
    return _read(source)[1]


def _distinct(source: Source) -> list[Triple]:
    table, triples = _read(source)
    distinct = list(dict.fromkeys(triples))
    if len(distinct) < len(triples):
        warn(f"{table.name}: left out {len(triples) - len(distinct)} duplicate triples")
    return distinct


def _read(source: Source) -> tuple[Table, list[Triple]]:
    table = read_table(source, Layout(HEADINGS, needed=3, bare=True))
    heads, relations, tails = (table.names(column) for column in HEADINGS)
    table.warn_of_others()
    lone = relations.count(relations[0]) == 1 and len(set(relations)) < len(relations) / 2
    if not table.has_header and lone and sum(c.count(n) for c in (heads, tails) for n in (heads[0], tails[0])) == 2:
        warn(f"{table.place(0)} was read as a triple; if it is a header, name the columns head, relation and tail")
    return table, list(zip(heads, relations, tails, strict=True))
