"""Reading triples from a user's files."""

import csv
import io
import random
from pathlib import Path

from det.core.data import SPLITS
from det.core.errors import DetError
from det.kg.graph import KnowledgeGraph, Triple

_SUFFIXES = (".txt", ".tsv", ".csv")
_DELIMITERS = "\t;,"
_COLUMNS = (
    {"head", "subject", "source", "from"},
    {"relation", "predicate", "rel", "type"},
    {"tail", "object", "target", "to"},
)


def read_folder(folder: Path) -> KnowledgeGraph:
    """Read the `train`, `valid` and `test` files of `folder`."""
    splits = []
    for split in SPLITS:
        found = [path for path in sorted(folder.iterdir()) if path.name.lower() in (split + s for s in _SUFFIXES)]
        if len(found) != 1:
            raise DetError(
                f"{folder} needs exactly one of {split}.txt, {split}.tsv and {split}.csv; it has {len(found)}"
            )
        splits.append(read_triples(found[0]))
    return KnowledgeGraph.from_triples(splits[0], splits[1], splits[2])


def split_file(path: Path, seed: int) -> KnowledgeGraph:
    """Split one file's distinct triples 80/10/10. The split depends on the seed, not on the order of the rows."""
    triples = sorted(set(read_triples(path)))
    held_out = len(triples) // 10
    if not held_out:
        raise DetError(f"{path} has {len(triples)} distinct triples; splitting it takes at least 10")
    random.Random(seed).shuffle(triples)
    return KnowledgeGraph.from_triples(triples[2 * held_out :], triples[:held_out], triples[held_out : 2 * held_out])


def read_triples(path: Path) -> list[Triple]:
    """Read rows of head, relation and tail, separated by tabs, semicolons or commas. Names stay strings.

    A first row that names the three columns, in any order, is a header. Empty rows are skipped.
    """
    try:
        text = path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DetError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None

    tables, faults = [], []
    for delimiter in _DELIMITERS:
        try:
            tables.append(_rows(text, delimiter))
        except _BadRow as fault:
            faults.append(fault.args)
        if tables and delimiter == "\t":  # names often hold commas, and hardly ever tabs
            break
    if not tables:
        line, _, cause = max(faults)  # the delimiter that got furthest is the file's
        raise DetError(f"{path}, line {line}: {cause}")
    rows = tables[0]
    if rows != tables[-1]:
        raise DetError(f"{path} has three columns by its semicolons and by its commas; quote the names or use tabs")

    first = [cell.lower() for cell in rows[0]] if rows else []
    order = [i for names in _COLUMNS for i, cell in enumerate(first) if cell in names]
    has_header = all(names.intersection(first) for names in _COLUMNS)
    head, relation, tail = order if has_header else range(3)
    triples = [(row[head], row[relation], row[tail]) for row in rows[has_header:]]
    if not triples:
        raise DetError(f"{path} has no triples")
    return triples


class _BadRow(Exception):
    """Its arguments are the line, the number of fields found, and the cause."""


def _rows(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if not any(cells):
                continue
            if len(cells) < 3 or any(cells[3:]):
                cause = (
                    f"expected head, relation and tail, separated by tabs, semicolons or commas, but found {row!r:.80}"
                )
                raise _BadRow(reader.line_num, len(cells), cause)
            if not all(cells[:3]):
                raise _BadRow(reader.line_num, len(cells), "a name is empty")
            if any("\n" in cell for cell in cells):
                raise _BadRow(reader.line_num, len(cells), "a quoted name runs over more than one line")
            rows.append(cells[:3])
    except csv.Error as error:
        raise _BadRow(reader.line_num, 0, f"badly quoted name ({error})") from None
    return rows
