"""The same weights on a larger graph."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from det.core.data import SPLITS
from det.errors import DetError, warn
from det.io.tables import Chosen, Source
from det.kg.asking import lookups
from det.kg.graph import KnowledgeGraph
from det.kg.index import TripleIndex
from det.kg.names import read_names, with_names
from det.kg.reading import distinct_triples
from det.kg.task import KGTask
from det.kg.ties import given_away, tied_relations
from det.store.folders import claimed, store
from det.store.runs import Run


def update(
    run: Run[KGTask],
    facts: Source | None,
    out: str | Path,
    *,
    names: Source | None = None,
    columns: Chosen = None,
    overwrite: bool = False,
) -> Run[KGTask]:
    """Add `facts` to the graph, train nothing, and store the result as a run in the folder `out`.

    `det+inductive` and `det+text` take new entities too. For `det+text`, a row of `names` is enough to make one.
    A fact that would give a held-out one away joins that one's split, so that no reported score rests on it.
    """
    graph, config = run.task.graph, run.task.config.model_copy(update={"evidence": "all"})
    triples = [] if facts is None else distinct_triples(facts, columns)
    named = {end for head, _, tail in triples for end in (head, tail)}
    if names is not None and graph.text_vectors is not None and run.task.base.takes_new_entities:
        named |= read_names(names).keys() - set(graph.relations)
    numbers = _numbers(graph, named)
    if new := sorted(name for name, number in numbers.items() if number >= len(graph.entities)):
        if not run.task.base.takes_new_entities:
            cause = f"has an embedding for each entity, so it cannot rank the {len(new)} new ones, such as '{new[0]}'"
            raise DetError(f"the model {run.info['model']} {cause}: train it again, or train model=det+inductive")
        warn(f"added {len(new)} new entities: {', '.join(new):.300}")
    relations = lookups(graph)[1]
    added = torch.tensor([(numbers[h], relations[r], numbers[t]) for h, r, t in triples], dtype=torch.long).view(-1, 3)
    larger = _with_facts(replace(graph, entities=[*graph.entities, *new]), added)
    larger = larger if names is None else with_names(larger, names)
    changed = [number for number, id in enumerate(graph.entities) if graph.texts.get(id) != larger.texts.get(id)]
    task = KGTask(config.prepared(larger, changed), config)
    task.model.load_state_dict(run.task.model.state_dict())
    data, folder = task.graph.stored(), Path(out).expanduser()
    info = {key: value for key, value in run.info.items() if key != "benchmark"}
    info |= {
        "counts": task.graph.counts(),
        "data_sha256": data.sha256(),
        "settings": info["settings"] | {"evidence": "all"},
    }
    info.setdefault("trained_on_sha256", run.info["data_sha256"])
    with claimed(folder, {key: info[key] for key in ("task", "settings", "data_sha256")}, overwrite):
        store(folder, task.model.state_dict(), data, info)
    return Run(info, task)


def _numbers(graph: KnowledgeGraph, named: set[str]) -> dict[str, int]:
    """An entity's exact id or name is that entity. Anything else is a new one, numbered after the graph's."""
    if "?" in named:
        raise DetError("'?' stands for an end that is asked for, and cannot be an entity of a fact")
    entities = lookups(graph)[0]
    numbers = {name: number for name in named if (number := entities.get(name, exact=True)) is not None}
    return numbers | {name: place for place, name in enumerate(sorted(named - numbers.keys()), len(graph.entities))}


def _with_facts(graph: KnowledgeGraph, facts: Tensor) -> KnowledgeGraph:
    old = graph.every_fact()
    facts = facts[~TripleIndex(old, len(graph.entities), len(graph.relations)).holds(*facts.unbind(1))].unique(dim=0)
    if not len(facts):
        return graph
    ties = tied_relations(torch.cat([old, facts]), len(graph.relations))
    split = torch.zeros(len(facts), dtype=torch.long)
    for number in (1, 2):
        split[given_away(facts, graph.split(SPLITS[number]), ties)] = number
    if held_out := int(split.count_nonzero()):
        warn(f"{held_out} of the facts give held-out triples away: answers use them, and reported scores do not")
    train, valid, test = (torch.cat([graph.split(name), facts[split == n]]) for n, name in enumerate(SPLITS))
    return replace(graph, train=train, valid=valid, test=test)
