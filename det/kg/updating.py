"""The same weights on a larger graph."""

from dataclasses import replace
from pathlib import Path

import torch

from det.errors import DetError, warn
from det.io.tables import Chosen, Source
from det.kg.asking import lookups
from det.kg.names import read_names, with_names
from det.kg.reading import distinct_triples
from det.kg.task import KGTask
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
    """Add `facts` to the training triples, train nothing, and store the result as a run in the folder `out`.

    `det+inductive` and `det+text` take new entities too. For `det+text`, a row of `names` is enough to make one.
    """
    graph, config, (entities, relations) = run.task.graph, run.task.config, lookups(run.task.graph)
    triples = [] if facts is None else distinct_triples(facts, columns)
    embedded = not run.task.model.takes_new_entities
    named = {end for head, _, tail in triples for end in (head, tail)}
    if names is not None and config.uses_texts and not embedded:
        named |= read_names(names).keys() - set(graph.relations)
    new = sorted(name for name in named if entities.get(name) is None)
    if new and embedded:
        cause = f"has an embedding for each entity, so it cannot rank the {len(new)} new ones, such as '{new[0]}'"
        raise DetError(f"the model {run.info['model']} {cause}: train it again, or train model=det+inductive")
    number = {name: len(graph.entities) + place for place, name in enumerate(new)}
    added = [
        (number[h] if h in number else entities[h], relations[r], number[t] if t in number else entities[t])
        for h, r, t in triples
    ]
    train, splits = torch.cat([graph.train, torch.tensor(added, dtype=torch.long).view(-1, 3)]).unique(dim=0), {}
    known = set(added)
    for split in ("valid", "test"):
        splits[split] = graph.split(split)[[tuple(row) not in known for row in graph.split(split).tolist()]]
        if moved := len(graph.split(split)) - len(splits[split]):
            warn(f"{moved} of the facts were {split} triples, and have left that split")
    graph = replace(graph, entities=[*graph.entities, *new], train=train, valid=splits["valid"], test=splits["test"])

    graph = graph if names is None else with_names(graph, names)
    task = KGTask(config.prepared(graph), config)
    task.model.load_state_dict(run.task.model.state_dict())
    data, folder = task.graph.stored(), Path(out).expanduser()
    info = {key: value for key, value in run.info.items() if key != "benchmark"}
    info |= {"counts": task.graph.counts(), "data_sha256": data.sha256()}
    info.setdefault("trained_on_sha256", run.info["data_sha256"])
    with claimed(folder, {key: info[key] for key in ("task", "settings", "data_sha256")}, overwrite):
        store(folder, task.model.state_dict(), data, info)
    return Run(info, task)
