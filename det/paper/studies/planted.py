"""The positive control: graphs on which only a remote relative holds the answer.

If the semantic encoder gains nothing on a benchmark, this tells whether it could have.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import Data

from det.kg import run as kg_run
from det.kg.graph import KnowledgeGraph
from det.node import run as node_run
from det.node.graph import NodeGraph
from det.paper.arms import CONTROL, settings_of
from det.paper.recording.control import random_neighbors
from det.store.records import Record
from det.store.runs import train_run

TRUE = "true-relatives"
CLASSES = 5


class Planted(NamedTuple):
    data: NodeGraph | KnowledgeGraph
    relatives: Tensor  # [nodes, R]: each node's true relatives, or -1
    asked: Tensor  # the nodes whose answer only a relative holds


def node_families(seed: int, ring: int = 3, noise: int = 0, families: int = 400) -> Planted:
    """A family is two rings of nodes with no path between them. Only the second ring's features show the class.

    All of a family share a key among their features. `noise` more features differ from node to node, and drown the
    key: a model then has to learn, from the edges, which features tell.
    """
    random = partial(torch.randn, generator=(generator := torch.Generator().manual_seed(seed)))
    label, size = torch.randint(CLASSES, (families,), generator=generator), 2 * ring
    node = torch.arange(families * size)
    family, asked = node // size, node % size < ring
    keys = random(families, 32)[family] + 0.3 * random(len(node), 32)
    hints = 2 * torch.eye(CLASSES)[label[family]] * ~asked[:, None]
    edge_index = torch.stack([node, node // ring * ring + (node + 1) % ring])
    data = Data(torch.cat([keys, hints, 2 * random(len(node), noise)], 1), edge_index, y=label[family].where(asked, -1))
    data.update({"train_mask": family % 5 < 3, "val_mask": family % 5 == 3, "test_mask": family % 5 == 4})
    relatives = ((node // ring ^ 1) * ring)[:, None] + torch.arange(ring)
    return Planted(NodeGraph.from_data(data, seed), relatives, node[asked])


def kg_twins(seed: int, pairs: int = 1000, traits: int = 3, values: int = 24) -> Planted:
    """Twins have the same value of each trait, and no edge between them. One `holds` a class; the other `needs` it."""
    generator = torch.Generator().manual_seed(seed)
    code = torch.randperm(values**traits, generator=generator)[:pairs].tolist()
    label = torch.randint(CLASSES, (pairs,), generator=generator).tolist()
    facts = [(f"holder {i}", "holds", f"class {label[i]}") for i in range(pairs)]
    for twin in ("asker", "holder"):
        for t in range(traits):
            facts += [(f"{twin} {i}", f"trait {t}", f"value {t}.{code[i] // values**t % values}") for i in range(pairs)]
    needs, held = [(f"asker {i}", "needs", f"class {label[i]}") for i in range(pairs)], pairs // 5
    graph = KnowledgeGraph.from_triples(facts + needs[2 * held :], needs[:held], needs[held : 2 * held])
    number = {name: i for i, name in enumerate(graph.entities)}
    asked, holders = (torch.tensor([number[f"{twin} {i}"] for i in range(pairs)]) for twin in ("asker", "holder"))
    relatives = torch.full((len(number), 1), -1)
    relatives[asked, 0], relatives[holders, 0] = holders, asked
    return Planted(graph, relatives, asked)


GRAPHS: dict[str, Callable[[int], Planted]] = {
    "Families": node_families,
    "Families-in-noise": partial(node_families, ring=4, noise=56, families=1000),
    "Twins": kg_twins,
}


def run_arms(name: str, seed: int, settings: dict[str, Any], folder: Path) -> list[Record]:
    """A row for each arm: its accuracy in percent, and for how many of the asked nodes it fetched a relative."""
    planted, rows = GRAPHS[name](seed), []
    kind = "node" if isinstance(planted.data, NodeGraph) else "kg"
    for arm in ("structural", "det", "dual-no-fetch", TRUE):
        chosen = {"model": "det"} | settings | {"seed": seed} | ({} if arm == TRUE else settings_of(arm, kind))
        task: Any = (node_run if kind == "node" else kg_run).new_task(planted.data, chosen)
        if arm == TRUE:
            ids, task.search_every = task.model.semantic_ids, 0
            ids[: len(planted.relatives)] = planted.relatives[:, torch.arange(ids.size(1)) % planted.relatives.size(1)]
        info = train_run(kind, task, planted.data, folder / arm, overwrite=True, progress=False).info
        shared = {key: info[key] for key in ("settings", "commit", "device", "seconds")}
        rows.append({"model": arm, **shared, **_scores(task, planted)})
        if arm == "det":
            with random_neighbors(task.model.semantic_ids, len(planted.relatives), seed):
                rows.append({"model": CONTROL, **shared, **_scores(task, planted)})
    return rows


def _scores(task: Any, planted: Planted) -> Record:
    fetched = task.model.semantic_ids.cpu()[planted.asked, :, None]
    found = (fetched == planted.relatives[planted.asked, None]).any(2).any(1).double().mean().item()
    return {
        "metrics": {split: {"accuracy": _accuracy(task, split)} for split in ("valid", "test")},
        "found": 100 * found,
    }


def _accuracy(task: Any, split: str) -> float:
    """On a KG, how often the class that an asker needs is ranked first."""
    if task.metric == "accuracy":
        return float(task.evaluate(split)["accuracy"])
    return float(100 * (task.ranks(split).chunk(2)[0] == 1).double().mean())
