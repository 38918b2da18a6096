"""Tables that are not delimited text: Excel, Parquet and RDF. Each needs an extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from det.errors import DetError, warn
from det.io.text import read_text

RDF = {".nt": "nt", ".ttl": "turtle"}


def read_sheet(path: Path) -> pd.DataFrame:
    """The cells of a workbook's first sheet, as text. Its header is among them."""
    with _reading(path, "an Excel workbook", "openpyxl", "excel"):
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False)
    first, *others = [name for name, sheet in sheets.items() if not sheet.empty] or sheets
    if others:
        warn(f"{path}: read the sheet '{first}', and ignored {', '.join(map(repr, others))}")
    return sheets[first]


def read_parquet(path: Path) -> pd.DataFrame:
    with _reading(path, "Parquet", "pyarrow", "parquet"):
        frame = pd.read_parquet(path)
    return frame.reset_index(drop=not any(frame.index.names))


def read_rdf(path: Path, syntax: str) -> pd.DataFrame:
    """The triples between resources, by their IRIs. A literal, such as a label or a date, is no entity."""
    text = read_text(path)
    with _reading(path, "RDF", "rdflib", "rdf"):
        from rdflib import BNode, Graph, Literal
        from rdflib.compare import to_canonical_graph

        graph = Graph().parse(data=text, format=syntax, publicID="file:///")
    if any(isinstance(node, BNode) for node in graph.all_nodes()):  # whose names would differ with each reading
        graph = to_canonical_graph(graph)
    triples = sorted(tuple(map(str, triple)) for triple in graph if not isinstance(triple[2], Literal))
    if literals := len(graph) - len(triples):
        warn(f"{path}: left out {literals} triples whose object is a literal")
    return pd.DataFrame(triples, columns=["subject", "predicate", "object"])


@contextmanager
def _reading(path: Path, kind: str, library: str, extra: str) -> Iterator[None]:
    if not find_spec(library):
        raise DetError(f"reading {path} needs the extra '{extra}': pip install {library}")
    try:
        yield
    except (MemoryError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # each library has many classes for a bad file
        raise DetError(f"{path} cannot be read as {kind}: {' '.join(str(error).split()):.200}") from None
