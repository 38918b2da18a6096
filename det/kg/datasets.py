"""Loading a knowledge graph from a benchmark's name or from a path."""

import json
import warnings
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from det.core.data import SPLITS
from det.errors import DetError
from det.io.download import benchmark_named, data_folder, download
from det.io.files import replacing
from det.io.tables import Chosen, Source, file_in
from det.kg.graph import KnowledgeGraph
from det.kg.names import with_names
from det.kg.reading import read_folder, read_triples, review, split_triples

HOST = "https://raw.githubusercontent.com"
# Each benchmark file, by its path in the data folder, with its `address` under HOST and its `sha256`.
FILES = pd.read_csv(Path(__file__).with_name("files.csv"), index_col="file")
PACKAGED = ("UMLS", "Kinships", "Nations")  # these ship inside PyKEEN
INDUCTIVE = {
    f"{ours}-v{n}": f"{its}_v{n}" for ours, its in (("WN18RR", "WN18RR"), ("FB15k-237", "fb237")) for n in "1234"
}
_WHOLE = [file.split("/")[0] for file in FILES.index if file.endswith("/raw/train.txt")]
DOWNLOADED = {name: name for name in _WHOLE} | dict.fromkeys(INDUCTIVE, "GraIL")  # each with its folder
# The file of each benchmark's texts, and what parts a name from its description there.
_TEXTS = {"WN18RR": ("entity2text.txt", ", "), "FB15k-237": ("fb-entity2text-new.txt", " -- ")}
_LABELS = "villmow/datasets_knowledge_embedding/9e392453d6804d1f51c13e5650ae58ed48b638d5"


def load_graph(
    data: Source | KnowledgeGraph,
    seed: int = 0,
    *,
    names: Source | None = None,
    columns: Chosen = None,
    texts: bool = False,
) -> KnowledgeGraph:
    """Load a benchmark by name, a folder of three splits, or one file or DataFrame, which `seed` splits.

    A path that exists wins over a benchmark of the same name. Benchmarks are downloaded when absent and, with `texts`,
    so are their entities' texts. `names` is a table `id,name[,description]`; in a folder, one called `names` is found.
    `columns` picks the head, relation and tail, by heading or by position from 1.
    """
    if isinstance(data, KnowledgeGraph):
        graph = data
    elif isinstance(data, pd.DataFrame) or (path := Path(data).expanduser()).is_file():
        graph = review(split_triples(data, seed, columns))
    elif path.exists():
        graph = review(read_folder(path, columns))
        names = file_in(path, "names", needed=False) if names is None else names
    else:
        graph = benchmark(data, texts and names is None)
    return graph if names is None else with_names(graph, names)


def fetch(file: str) -> Path:
    """One of `FILES`, downloaded if it is absent."""
    return download(f"{HOST}/{FILES.at[file, 'address']}", data_folder() / file, FILES.at[file, "sha256"])


def benchmark(data: str | Path, texts: bool = False) -> KnowledgeGraph:
    """The benchmark of that name, whatever paths exist."""
    name = benchmark_named(data, [*DOWNLOADED, *PACKAGED])
    if name in INDUCTIVE:
        return _inductive(f"GraIL/raw/{INDUCTIVE[name]}")
    if name in PACKAGED:
        pykeen = find_spec("pykeen")  # finds the files without the slow import
        if pykeen is None or pykeen.origin is None:
            raise DetError(f"{name} ships inside PyKEEN: pip install pykeen")
        return _read_splits(Path(pykeen.origin).parent / "datasets" / name.lower())
    (raw,) = {fetch(f"{name}/raw/{split}.txt").parent for split in SPLITS}
    if name not in _TEXTS:
        return _read_splits(raw)
    graph = replace(_read_splits(raw), labels=_labels(name, raw))
    if not texts:
        return graph
    file, between = _TEXTS[name]
    rows = dict(line.split("\t", 1) for line in fetch(f"{name}/raw/{file}").read_text(encoding="utf-8").splitlines())
    return replace(graph, texts={id: rows[id].partition(between)[::2] for id in graph.entities if id in rows})


def _read_splits(folder: Path) -> KnowledgeGraph:
    train, valid, test = (read_triples(folder / f"{split}.txt") for split in SPLITS)
    return KnowledgeGraph.from_triples(train, valid, test)


def _inductive(folder: str) -> KnowledgeGraph:
    """Train and choose on one graph. The test triples are asked of another, whose edges are `new_facts`."""
    train, valid, facts, *asked = (
        read_triples(fetch(f"{folder}{part}.txt"))
        for part in ("/train", "/valid", "_ind/train", "_ind/valid", "_ind/test")
    )
    graph = KnowledgeGraph.from_triples(train, valid, [*facts, *asked[0], *asked[1]])
    return replace(graph, test=graph.test[len(facts) :], new_facts=graph.test[: len(facts)])


def _labels(name: str, raw: Path) -> dict[str, str]:
    """Readable entity names, kept in names.tsv. They are for display, so a run can do without them."""
    path = raw / "names.tsv"
    if not path.exists():
        try:
            with TemporaryDirectory() as folder:
                labels = _wordnet_labels(raw, Path(folder)) if name == "WN18RR" else _wikidata_labels(Path(folder))
        except (DetError, ValueError) as error:
            warnings.warn(f"entities will go by their ids: {path} is absent ({error})", stacklevel=1)
            return {}
        with replacing(path) as scratch:
            scratch.write_text("".join(f"{id}\t{labels[id]}\n" for id in sorted(labels)), encoding="utf-8")
    return dict(line.split("\t", 1) for line in path.read_text(encoding="utf-8").splitlines())


def _wikidata_labels(folder: Path) -> dict[str, str]:
    items = json.loads(download(f"{HOST}/{_LABELS}/FB15k-237/entity2wikidata.json", folder / "items.json").read_bytes())
    return {id: item["label"] for id, item in items.items() if item.get("label")}


def _wordnet_labels(raw: Path, folder: Path) -> dict[str, str]:
    """The source repeats each split with synsets in place of ids. An id that stands for two keeps the first."""
    labels: dict[str, str] = {}
    for file in (f"{split}.txt" for split in SPLITS):
        synsets = read_triples(download(f"{HOST}/{_LABELS}/WN18RR/text/{file}", folder / file))
        for (head, _, tail), (head_synset, _, tail_synset) in zip(read_triples(raw / file), synsets, strict=True):
            labels.setdefault(head, head_synset)
            labels.setdefault(tail, tail_synset)
    return labels
