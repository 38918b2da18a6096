"""A GPU trains every kind of model, and gives the answers that a CPU gives."""

from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
import torch
from conftest import random_kg, train_tiny
from torch.overrides import TorchFunctionMode

from det import graph, kg, node
from det.core.trainer import loss_and_optimizer
from det.kg.run import new_task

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


class DrawsOnTheCpu(TorchFunctionMode):
    """Gives both devices the same random numbers."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.rand, torch.randint, torch.randperm):
            return function(*args, **kwargs | {"device": "cpu"}).to(kwargs.get("device", "cpu"))
        if function in (torch.rand_like, torch.randint_like):
            return function(args[0].cpu(), *args[1:]).to(args[0].device)
        return function(*args, **kwargs)


def first_step(graph, **settings):
    """Each weight's gradient, and how it moves."""
    plain = {"model": "det", "compile": False, "warmup": 0, "dropout": 0, "embedding_dropout": 0, "answer_dropout": 0}
    task = new_task(graph, plain | {"negatives": 2048, "masked_answers": 32, "semantic": False} | settings)
    (loss, optimizer), weights = loss_and_optimizer(task), dict(task.model.named_parameters())
    before = {key: weight.detach().clone() for key, weight in weights.items()}
    torch.manual_seed(0)
    with DrawsOnTheCpu():
        optimizer.step(loss(task.batches()[0]), 0)
    gradients = {f"gradient of {key}": weight.grad for key, weight in weights.items()}
    return gradients | {f"move of {key}": weight.detach() - before[key] for key, weight in weights.items()}


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("part", [{}, {"width": 160}, {"hard_negatives": 8}, {"neighbor_decay": 5}], ids=str)
def test_a_step_at_full_size_is_the_one_that_a_cpu_takes(part, precision):
    """A tiny model can learn where a large one does not, since other sizes get other kernels."""
    large = random_kg(entities=40_000, relations=11, count=90_000)
    ours = first_step(large, device=GPU, precision=precision, **part)
    for key, expected in first_step(large, device="cpu", precision="float32", **part).items():
        assert (ours[key].cpu() - expected).norm() <= 0.3 * expected.norm(), key
