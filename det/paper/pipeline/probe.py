"""A few steps of a model on a tiny generated dataset. The numbers that they give stand for the code's behaviour."""

import random
import zlib
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data

from det.core.config import LEARNED
from det.core.fetching import TrainingGraph
from det.core.trainer import fit
from det.graph.molecules import Molecule, Molecules
from det.kg.fetchers import BY_TEXT
from det.kg.graph import KnowledgeGraph
from det.nn.encoder import attention_weights
from det.node.graph import NodeGraph

_OUTPUTS = 12  # of a trained model's raw outputs, so many are kept
# Every processor computes these alike, within rounding.
_FIXED = {"device": "cpu", "precision": "float32", "compile": False, "epochs": 2, "validate_every": 1, "seed": 0}
# Sizes are cut down to these, so that the tiny data is sampled from as the real data is.
_MOST = {
    "batch_size": 96,
    "negatives": 16,
    "path_edges": 10,
    "path_queries": 8,
    "semantic_neighbors": 16,
    "shortlist": 16,
    "search_every": 1,
}
_WORDS = ["oak", "red", "tree", "river", "stone", "bird", "old", "small", "house", "road", "field", "north"]


def probe(task_name: str, settings: dict[str, Any]) -> list[float]:
    """Search, train and evaluate with `settings`. Gives each epoch's loss and score, outputs and attention."""
    small = {key: min(settings[key], most) for key, most in _MOST.items() if key in settings}
    if has_own_rule(settings):  # what that fetches is judged on the real data
        small["fetch"] = _next_ones
    data = {"kg": tiny_kg, "node": _tiny_nodes, "graph": _tiny_molecules}[task_name]()
    with patch("det.kg.texts.encode", _bags_of_words), patch("det.kg.fetchers.encode", _bags_of_words):
        task = import_module(f"det.{task_name}.run").new_task(data, settings | small | _FIXED | {"max_steps": 4})
    # Adam scales a gradient that is only rounding noise up to a whole step, unless its epsilon is far larger.
    with patch("det.core.optim.EPSILON", 1e-3):
        curve = fit(task, None, progress=False).curve
    with attention_weights(task.model) as layers:
        outputs = _outputs(task_name, task).flatten()
    numbers = [point[key] for point in curve for key in ("loss", task.metric)]
    numbers += outputs[torch.linspace(0, len(outputs) - 1, _OUTPUTS).long()].tolist()
    if settings.get("rerank"):  # which so few validation triples leave out of the outputs
        model = task.reranked
        numbers += [
            *model.centre.tolist(),
            *(float(r(model.centre[None, None], torch.tensor([0]))) for r in model.rankers),
        ]
    # A few steps leave attention little say in the outputs, so each layer's weights are looked at too.
    return numbers + [weights[weights > 1e-20].log().mean().item() for _, weights in layers if weights.any()]


def has_own_rule(settings: dict[str, Any]) -> bool:
    return settings.get("fetch", LEARNED) not in (LEARNED, BY_TEXT)


def _next_ones(graph: TrainingGraph) -> pd.DataFrame:
    return pd.DataFrame({"entity": graph.nodes[:-1], "neighbor": graph.nodes[1:]})


@torch.no_grad()
def _outputs(task_name: str, task: Any) -> Tensor:
    if task_name == "kg":
        outputs: Tensor = task.model.ready()(*task.graph.valid[:, :2].T)
    elif task_name == "node":
        outputs = task.predict()
    else:
        outputs = task.outcomes("valid")[0]
    return outputs


def tiny_kg() -> KnowledgeGraph:
    """It has a hub, self-loops, pairs that are linked twice, and texts that name each other."""
    draw = random.Random(0)
    names = [f"e{number}" for number in range(80)]
    rows = [(draw.choice(names), f"r{draw.randrange(3)}", draw.choice(names)) for _ in range(200)]
    rows += [("e0", "r3", name) for name in names[:70]]
    rows += [(tail, "r4", head) for head, _, tail in rows[:30]]
    rows = list(dict.fromkeys(rows))
    draw.shuffle(rows)
    texts = {name: (" ".join(draw.sample(_WORDS, 2)), " ".join([name, *draw.sample(_WORDS, 4)])) for name in names}
    return replace(KnowledgeGraph.from_triples(rows[20:], rows[:10], rows[10:20]), texts=texts)


def _tiny_nodes() -> NodeGraph:
    draw = np.random.default_rng(0)
    x, edge_index, y = draw.normal(size=(60, 8)), draw.integers(59, size=(2, 300)), draw.integers(3, size=60)
    part = torch.arange(60) % 5
    data = Data(torch.tensor(x), torch.tensor(edge_index), y=torch.tensor(y))
    data.update({"train_mask": part < 3, "val_mask": part == 3, "test_mask": part == 4})
    return NodeGraph.from_data(data, seed=0)


def _tiny_molecules() -> Molecules:
    """Rings with a tail."""
    draw, molecules = np.random.default_rng(0), []
    for number in range(20):
        atoms = 4 + number % 5
        edges = np.array([(atom, atom + 1) for atom in range(atoms - 1)] + [(0, atoms - 2)]).T
        bonds = np.eye(3, dtype=bool)[draw.integers(3, size=atoms)]
        both_ways = np.concatenate([edges, edges[::-1]], 1), np.concatenate([bonds, bonds])
        split = (0, 0, 1, 2)[number % 4]
        molecules.append(Molecule(draw.integers(5, size=(atoms, 2)), *both_ways, float(draw.normal()), split))
    return Molecules.encode(molecules)


def _bags_of_words(texts: Sequence[str], *_: Any) -> Tensor:
    """Stands in for the text model, which would need a download."""

    def vector(words: str) -> np.ndarray:
        return np.random.default_rng(zlib.crc32(words.encode())).normal(size=16)

    sums = [vector(text) + sum(map(vector, text.split())) for text in texts]
    return F.normalize(torch.tensor(np.array(sums), dtype=torch.float), dim=1)
