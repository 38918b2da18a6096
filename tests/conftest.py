import random

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from det.cli import main
from det.graph.molecules import Molecule, Molecules
from det.graph.run import new_task as new_graph_task
from det.kg import KnowledgeGraph
from det.kg.run import new_task as new_kg_task
from det.node.config import NodeConfig
from det.node.datasets import load_graph
from det.node.task import NodeTask
from det.store.runs import train_run

TINY = {"width": 16, "heads": 2, "epochs": 4, "validate_every": 1, "device": "cpu", "precision": "float32"}
DET = TINY | {"model": "det"}
EVERY_EPOCH = {"checkpoint_seconds": 0}


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setenv("DET_DATA", str(tmp_path / "data"))


def random_triples(entities=30, relations=3, count=300, seed=0):
    draw, triples = random.Random(seed), {}
    while len(triples) < count:
        triples[f"e{draw.randrange(entities)}", f"r{draw.randrange(relations)}", f"e{draw.randrange(entities)}"] = None
    return list(triples)


def random_kg(held_out=30, **sizes):
    triples = random_triples(**sizes)
    return KnowledgeGraph.from_triples(triples[2 * held_out :], triples[:held_out], triples[held_out : 2 * held_out])


def named(graph, split):
    return set(graph.spelt(graph.split(split)).itertuples(index=False, name=None))


def random_data(nodes=40, edges=60):
    """A graph whose last node has no edges."""
    draw = torch.Generator().manual_seed(0)
    edge_index, y = torch.randint(nodes - 1, (2, edges), generator=draw), torch.randint(3, (nodes,), generator=draw)
    return Data(x=torch.randn(nodes, 6, generator=draw), edge_index=edge_index, y=y)


def random_molecule(atoms, split=0, seed=0):
    """A random tree with two more bonds, which may close rings."""
    draw = np.random.default_rng(seed)
    ends = {(int(draw.integers(i)), i) for i in range(1, atoms)}
    ends |= {tuple(sorted(draw.choice(atoms, 2, replace=False))) for _ in range(2 * (atoms > 1))}
    edges = np.array(sorted(ends), dtype=int).reshape(-1, 2).T
    bonds = np.eye(3, dtype=bool)[draw.integers(3, size=len(ends))]
    both = np.concatenate([edges, edges[::-1]], 1), np.concatenate([bonds, bonds])
    return Molecule(draw.integers(5, size=(atoms, 2)), *both, float(draw.normal()), split)


def random_molecules():
    return Molecules.encode([random_molecule(1 + i % 9, (0, 0, 1, 0, 2)[i % 5], seed=i) for i in range(30)])


def tiny_task(name, **settings):
    """A task of each kind on made-up data, with that data."""
    if name == "kg":
        graph = random_kg()
        return new_kg_task(graph, DET | {"batch_size": 128, "negatives": 8} | settings), graph
    if name == "node":
        graph = load_graph(random_data())
        return NodeTask(graph, NodeConfig.of(TINY | {"search_every": 3, "neighbors": 2} | settings)), graph
    molecules = random_molecules()
    return new_graph_task(molecules, TINY | {"batch_size": 8} | settings), molecules


def loss_of(task, batch):
    return sum(term.loss(batch) for term in task.terms())


def train_tiny(name, folder, overwrite=False, **settings):
    return train_run(name, *tiny_task(name, **settings), folder, overwrite, progress=False)


def assert_same_weights(run, other):
    torch.testing.assert_close(run.task.model.state_dict(), other.task.model.state_dict(), rtol=0, atol=0)


def assert_fails_in_one_line(command, message, capsys):
    assert main(command.split()) == 1
    printed = capsys.readouterr()
    assert message in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)
