"""Loading a knowledge graph from a benchmark's name or from a path."""

import json
import warnings
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from det.core.data import SPLITS
from det.core.errors import DetError
from det.core.files import replacing
from det.io.download import benchmark_named, data_folder, download
from det.io.kg.reading import read_folder, read_triples, split_triples
from det.io.tables import Source
from det.kg.graph import KnowledgeGraph

SOURCE = (
    "https://raw.githubusercontent.com/villmow/datasets_knowledge_embedding/9e392453d6804d1f51c13e5650ae58ed48b638d5"
)
PACKAGED = ("UMLS", "Kinships", "Nations")  # these ship inside PyKEEN


@dataclass(frozen=True)
class Benchmark:
    folder: str  # under SOURCE
    sha256: tuple[str, str, str]  # of train.txt, valid.txt and test.txt


BENCHMARKS = {
    "FB15k-237": Benchmark(
        "FB15k-237",
        (
            "61099230e4439f90885ca9767739e31e8e32f54736fa1c35952b27997bc7c08a",
            "749cbe9d923bac7b9354da5614ecfed2e0220256d442c3e04a6b303db1f273d9",
            "e2e35e8e6113de220140b6f44dc71a5207b0fc6872d575e874aefe13259b655b",
        ),
    ),
    "WN18RR": Benchmark(
        "WN18RR/original",
        (
            "038612e783c215ee5f3ca9fbfca27b8d0739be1028fe4ee7c174aecf0b83d5df",
            "453ce7202afa58094a04d2b1560ee2b02660f1c260b32ce6651c8ccedd1028ab",
            "0383bceaaa1096cf3c03ec021ed0048068e2355dbfc0239b292cefdac821cec5",
        ),
    ),
}
DOWNLOADED = tuple(BENCHMARKS)


def load_graph(data: Source, seed: int = 0) -> KnowledgeGraph:
    """Load a benchmark by name, a folder of three splits, or one file or DataFrame, which `seed` splits.

    A path that exists wins over a benchmark of the same name. Benchmarks are downloaded when absent.
    """
    if isinstance(data, pd.DataFrame):
        return split_triples(data, seed)
    path = Path(data).expanduser()
    if path.exists():
        return read_folder(path) if path.is_dir() else split_triples(path, seed)
    name = benchmark_named(data, [*BENCHMARKS, *PACKAGED])
    if name in PACKAGED:
        pykeen = find_spec("pykeen")  # finds the files without the slow import
        if pykeen is None or pykeen.origin is None:
            raise DetError(f"{name} ships inside PyKEEN: pip install pykeen")
        return read_folder(Path(pykeen.origin).parent / "datasets" / name.lower())

    raw = data_folder() / name / "raw"
    benchmark = BENCHMARKS[name]
    for split, sha256 in zip(SPLITS, benchmark.sha256, strict=True):
        download(f"{SOURCE}/{benchmark.folder}/{split}.txt", raw / f"{split}.txt", sha256)
    return replace(read_folder(raw), labels=_labels(name, raw))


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
    items = json.loads(download(f"{SOURCE}/FB15k-237/entity2wikidata.json", folder / "items.json").read_bytes())
    return {id: item["label"] for id, item in items.items() if item.get("label")}


def _wordnet_labels(raw: Path, folder: Path) -> dict[str, str]:
    """The source repeats each split with synsets in place of ids. An id that stands for two keeps the first."""
    labels: dict[str, str] = {}
    for file in (f"{split}.txt" for split in SPLITS):
        synsets = read_triples(download(f"{SOURCE}/WN18RR/text/{file}", folder / file))
        for (head, _, tail), (head_synset, _, tail_synset) in zip(read_triples(raw / file), synsets, strict=True):
            labels.setdefault(head, head_synset)
            labels.setdefault(tail, tail_synset)
    return labels
