"""What the explorer reads: a run folder, which can describe anything in its data, or the extract in a record."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, lru_cache, partial
from pathlib import Path

import pandas as pd

from det import graph, kg, node
from det.errors import DetError
from det.graph.datasets import load_molecules
from det.graph.describe import describe as describe_molecule
from det.graph.molecules import Molecules
from det.kg.describe import describe as describe_entity
from det.kg.explaining import evidence
from det.kg.missing import missing_about
from det.kg.spelling import relation_names
from det.kg.task import KGTask
from det.node.describe import describe as describe_nodes
from det.paper.arms import BASELINES
from det.store.folders import read_manifest
from det.store.records import Record, read_record
from det.store.runs import Run
from det.tasks import ITEMS

_TARGETS = {"ZINC": "constrained solubility", "NCI-TPSA": "polar surface area", "PCQM4Mv2-sample": "HOMO-LUMO gap"}


@dataclass(frozen=True, repr=False)
class Source:
    """`describe` takes an id of `names` and a relation or None, and gives an entry as in a record's extract."""

    task: str
    names: dict[str, str]  # a readable name for each id that can be looked up
    describe: Callable[[str, str | None], Record]
    labels: dict[str, str] = field(default_factory=dict)  # of their neighbours and answers too
    relations: list[str] = field(default_factory=list)  # that can be asked
    molecules: Callable[[], Molecules] | None = None
    evidence: Callable[[str, str, str], pd.DataFrame] | None = None  # for an entity, a relation and an answer
    missing: Callable[[str, int], pd.DataFrame] | None = None  # so many facts about an entity
    relation_labels: dict[str, str] = field(default_factory=dict)
    classes: list[str] = field(default_factory=list)  # their names, if they have any
    target: str = ""  # what a benchmark of molecules predicts
    advice: str = ""  # on how to see what an extract lacks

    def __repr__(self) -> str:
        return f"Source({len(self.names)} {ITEMS[self.task]})"

    def look_up(self, task: str, name: str | int, relation: str | None = None) -> tuple[str, Record]:
        """The id that `name` is or stands for, and its description."""
        if task != self.task:
            raise DetError(f"this view shows {ITEMS[task]}, and that run has {ITEMS[self.task]}")
        id = self.id_of(str(name))
        found = self.describe(id, relation)
        if relation not in (None, found.get("relation")):
            raise DetError(f"this extract asks only '{found['relation']}' of '{name}'.{self.advice}")
        return id, found

    def id_of(self, name: str) -> str:
        if name in self.names and self.task != "node":  # a node's id is only its row, so its name comes first
            return name
        ids = [i for i, n in self.names.items() if n.casefold() == name.casefold()]
        if len(ids) > 1:
            raise DetError(f"'{name}' is the name of several {ITEMS[self.task]}: give one of the ids {', '.join(ids)}")
        if not ids and name not in self.names:
            raise DetError(self.lacks(name) + _near(list(search(self, name, 5)["name"])))
        return ids[0] if ids else name

    def lacks(self, name: str) -> str:
        return f"'{name}' is not among these {len(self.names):,} {ITEMS[self.task]}.{self.advice}"


def load(path: str | Path) -> Source:
    """Open a run folder, or the extract in a record such as results/cpu/records/WN18RR.json."""
    path = Path(path).expanduser()
    return _extract(path) if path.is_file() else _run(path)


def search(source: Source, text: str, top: int = 20) -> pd.DataFrame:
    """The `id` and `name` of the best matches: those that contain `text` or, if none does, those spelt like it."""
    text, names = _plain(text), source.names
    ids = [i for i, name in names.items() if text in _plain(name) or (source.task == "kg" and text == _plain(i))]
    if text:
        ids.sort(key=lambda i: (len(names[i]), names[i]))
        ids.sort(key=lambda i: (not is_called(source, i, text), not _plain(names[i]).startswith(text)))
    if not ids:
        by_name = {_plain(name): i for i, name in names.items()}
        ids = [by_name[name] for name in get_close_matches(text, by_name, top)]
    return pd.DataFrame([(i, names[i]) for i in ids[:top]], columns=["id", "name"])


def is_called(source: Source, id: str, text: str) -> bool:
    """Whether `text` is this one's name, its id, or the word of a WordNet name such as dog.n.01."""
    name = _plain(source.names[id])
    word = re.sub(r"\.[a-z]\.\d\d$", "", name)
    return _plain(text) in (name, word) or (source.task == "kg" and _plain(text) == _plain(id))


def _plain(text: str) -> str:
    """As people type it: in any case, with no accents, and with spaces for underscores."""
    if not text.isascii():
        text = "".join(sign for sign in unicodedata.normalize("NFKD", text) if not unicodedata.combining(sign))
    return text.casefold().replace("_", " ").strip()


def _extract(path: Path) -> Source:
    record = read_record(path)
    if not record.get("extract"):
        raise DetError(f"{path} has no extract of attention")
    task, profile, labels = record["task"], record["profile"], record["extract"].get("labels", {})
    entries = record["extract"][ITEMS[task]]
    pipeline = "dvc.yaml" if profile == "gpu" else f"profiles/{profile}/dvc.yaml"
    stage = f"{task}@{path.stem}" if path.parent.name == "records" else f"own@{path.parent.name}"
    command = "make demo" if profile == "demo" else f"dvc repro -f {pipeline}:{stage}"
    options = {
        key: value for key, value in record["runs"][0]["settings"].items() if key in ("target", "split", "split_seed")
    }
    return Source(
        task,
        {i: labels.get(i, i) for i in entries},
        lambda i, _: entries[i],
        labels,
        molecules=cache(partial(load_molecules, record.get("data", record["dataset"]), **options)),
        target=_TARGETS.get(record["dataset"], ""),
        advice=f" To see more than an extract, train the model and open its run: `{command}`.",
    )


def _run(folder: Path) -> Source:
    info = read_manifest(folder)
    if info["model"] in BASELINES:
        raise DetError(f"{folder} holds a baseline, which has no semantic attention")
    if info["task"] == "kg":
        return of_run(kg.load_run(folder, "cpu"))
    if info["task"] == "node":
        nodes = node.load_run(folder, "cpu").task
        names = {str(number): name for number, name in enumerate(nodes.graph.node_names())}
        labels, classes = names if nodes.graph.nodes else {}, nodes.graph.classes
        return Source("node", names, lambda i, _: describe_nodes(nodes, [int(i)])[i], labels, classes=classes)
    task, names = graph.load_run(folder, "cpu").task, {str(n): str(n) for n in range(info["counts"]["valid"])}
    more: Record = {"molecules": lambda: task.molecules, "target": _TARGETS.get(folder.parent.name, "")}
    return Source("graph", names, lambda i, _: describe_molecule(task, int(i)), **more)


def of_run(run: Run[KGTask]) -> Source:
    task = run.task
    labels, relations = dict(task.graph.labels), relation_names(task.graph)[:-1]
    numbers = {id: number for number, id in enumerate(task.graph.entities)}

    @lru_cache(8)  # each view of one query asks again
    def describe(entity: str, relation: str | None) -> Record:
        if relation is not None and relation not in relations:
            raise DetError(f"unknown relation '{relation}'.{_near(get_close_matches(relation, relations))}")
        asked = None if relation is None else relations.index(relation)
        return describe_entity(task, numbers[entity], asked, top=10, hide_known=True)

    def reasons(entity: str, relation: str, answer: str) -> pd.DataFrame:
        return evidence(task.model.ready(), task.graph, numbers[entity], relations.index(relation), numbers[answer])

    @lru_cache(8)
    def missing(entity: str, top: int) -> pd.DataFrame:
        return missing_about(task, numbers[entity], top)

    return Source(
        "kg",
        {id: labels.get(id, id) for id in numbers},
        describe,
        labels,
        relations,
        evidence=reasons,
        missing=missing if task.config.rerank else None,
        relation_labels=task.graph.relation_labels(),
    )


def _near(names: list[str]) -> str:
    return f" Near matches: {', '.join(names)}" if names else ""
