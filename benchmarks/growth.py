"""How time and memory grow with each size of the data. All of it is generated."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measuring import Row, in_turns, trained
from det.graph.smiles import encode_smiles
from det.node.datasets import load_graph

STEPS = 30  # on a KG
_draw = np.random.default_rng(0)


def growth(scratch: Path) -> Iterator[Row]:
    def pair(name: str, task: str, large: Path, small: Path, **settings: Any) -> Iterator[Row]:
        runs = [trained(task, data, scratch / "run", settings) for data in (large, small)]
        times = [run["seconds"]["steps"] + run["seconds"]["search"] for run in runs]
        yield _row(f"{name}-time", *times, unit="s")
        yield _row(f"{name}-memory", *(run["peak_memory_gb"] for run in runs), unit="GB")

    chains = (partial(encode_smiles, [("C" * atoms, 0.0, 0)]) for atoms in (500, 50))
    yield _row("atoms-at-10x-time", *in_turns(*chains), unit="s")
    wide = _nodes(scratch, 20_000, 384)
    readers = partial(load_graph, wide), partial(pd.read_csv, wide / "nodes.csv")
    yield _row("wide-table-vs-pandas", *in_turns(*readers), unit="s")
    yield from pair("nodes-at-10x", "node", _nodes(scratch, 200_000, 16), _nodes(scratch, 20_000, 16), epochs=2)
    usual = _molecules(scratch, 1000)
    yield from pair("molecules-at-10x", "graph", _molecules(scratch, 10_000), usual, epochs=1)
    yield from pair("one-large-molecule", "graph", _molecules(scratch, 1000, "C" * 300), usual, epochs=1)
    few = {"model": "det", "epochs": 1, "max_steps": STEPS, "ranked_triples": 20, "semantic": False, "width": 128}
    yield from pair("relations-at-1000x", "kg", _triples(scratch, 50_000), _triples(scratch, 50), **few)


def _row(name: str, ours: float, baseline: float, unit: str) -> Row:
    return Row(name, ours, baseline, ours / baseline, unit)


def _nodes(scratch: Path, nodes: int, features: int) -> Path:
    (folder := scratch / f"nodes-{nodes}-{features}").mkdir()
    table = pd.DataFrame(_draw.normal(size=(nodes, features)).round(4)).add_prefix("x")
    table.assign(label=_draw.integers(5, size=nodes)).to_csv(folder / "nodes.csv", index_label="node")
    edges = pd.DataFrame(_draw.integers(nodes, size=(3 * nodes, 2)), columns=["source", "target"])
    edges.to_csv(folder / "edges.csv", index=False)
    return folder


def _molecules(scratch: Path, count: int, *more: str) -> Path:
    """Chains of 24 atoms. Those of `more` train."""
    smiles = ["".join(atoms) for atoms in _draw.choice(["C", "C", "N", "S"], (count, 24))]
    table = pd.DataFrame({"smiles": [*more, *smiles]}).assign(target=lambda t: t["smiles"].str.count("N"))
    table["split"] = np.resize(["train"] * 8 + ["valid", "test"], len(table))
    table.to_csv(path := scratch / f"molecules-{len(table)}.csv", index=False)
    return path


def _triples(scratch: Path, relations: int) -> Path:
    rows = _draw.integers([5000, relations, 5000], size=(150_000, 3))
    np.savetxt(path := scratch / f"triples-{relations}.tsv", rows, fmt="e%d\tr%d\te%d")
    return path
