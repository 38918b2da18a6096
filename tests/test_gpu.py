"""A GPU trains every kind of model, and gives the answers that a CPU gives."""

from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
import torch
from conftest import train_tiny

from det import graph, kg, node

GPU = "cuda"
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

MODELS = {
    "kg-det": {"masked_answers": 4, "hard_negatives": 2, "neighbor_decay": 0.01, "hidden_share": 0.5},
    "kg-live": {"fetched_states": "live"},
    "kg-sparse": {"sparse_updates": True},
    "kg-plus": {"model": "det+", "refit": True},
    "kg-inductive": {"model": "det+inductive"},
    "node-det": {},
    "node-gcn": {"model": "gcn"},
    "node-gat": {"model": "gat"},
    "graph-det": {},
    "graph-plus": {"walks": 3, "bond_layers": 1},
}
STORED = {
    f"{path.parts[-3]}/{path.parts[-2]}": path.parent for path in Path(__file__).parent.glob("stored/*/*/run.json")
}
TRIPLES = pd.DataFrame([("sodium", "in group", "lithium"), ("neon", "in block", "s-block")])
QUESTIONS = {
    "kg-evaluate": lambda run: kg.evaluate(run, by="relation"),
    "kg-predict": lambda run: kg.predict(run, head="sodium", relation="in group"),
    "kg-missing": lambda run: kg.predict(run, top=3),
    "kg-explain": lambda run: kg.explain(run, "sodium", "in block", "s-block", top=2),
    "kg-score": lambda run: kg.score(run, TRIPLES),
    "kg-neighbors": lambda run: kg.neighbors(run, "sodium"),
    "node-evaluate": lambda run: pd.DataFrame([node.evaluate(run)]),
    "node-predict": lambda run: node.predict(run, known=True),
    "graph-evaluate": lambda run: pd.DataFrame([graph.evaluate(run)]),
}


def task_of(name):
    return Path(name).name.split("-")[0]


def check_training(name, folder, compile):
    task = task_of(name)
    run = train_tiny(task, folder, device=GPU, precision="auto", compile=compile, epochs=30, **MODELS[name])
    assert run.info["curve"][-1]["loss"] < run.info["curve"][0]["loss"]
    recording, on_cpu = (
        import_module(f"det.paper.recording.{task}"),
        import_module(f"det.{task}").load_run(folder, "cpu"),
    )
    assert recording.scored(run)["metrics"]["test"] == pytest.approx(on_cpu.evaluate("test"), rel=0.01)
    assert recording.extract(run).keys() == recording.extract(on_cpu).keys()


@pytest.mark.parametrize("name", MODELS)
def test_a_model_learns_and_a_cpu_scores_it_alike(name, tmp_path):
    check_training(name, tmp_path, compile=False)


@pytest.mark.parametrize("compile", [True, "cuda-graphs"])
@pytest.mark.parametrize("name", ["kg-det", "kg-plus", "node-det", "graph-det"])
def test_so_does_a_compiled_one(name, compile, tmp_path):
    check_training(name, tmp_path, compile)


@pytest.mark.parametrize(
    ("name", "question"), [(n, q) for n in sorted(STORED) for q in QUESTIONS if task_of(n) == task_of(q)]
)
def test_a_stored_run_answers_as_on_a_cpu(name, question):
    """Names are left out, since either device may put two tied answers first."""
    load_run = import_module(f"det.{task_of(name)}").load_run
    ours, expected = (QUESTIONS[question](load_run(STORED[name], device)) for device in (GPU, "cpu"))
    pd.testing.assert_frame_equal(ours.select_dtypes("number"), expected.select_dtypes("number"), atol=5e-3, rtol=5e-3)
