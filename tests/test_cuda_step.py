"""The step that a GPU runs, as far as a machine without one can check it."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import pytest
import torch
from conftest import TINY, loss_of, tiny_task, train_tiny
from torch.utils._python_dispatch import TorchDispatchMode
from torch_geometric.data import Data

from det import DetError
from det.core.device import accelerated, compile_ahead, compiler
from det.core.trainer import loss_and_optimizer
from det.kg.models.det import DETConfig
from det.nn import SemanticOperator, semantic_search
from det.node.config import NodeConfig
from det.node.datasets import load_graph
from det.node.task import NodeTask

CPU = torch.device("cpu")
SETTINGS = {"kg": {"masked_answers": 4}, "node": {}, "graph": {"walks": 3, "bond_layers": 1}}


def to_meta(thing, seen):
    """Move every tensor that one of det's objects holds to the meta device, where tensors have no values."""
    if isinstance(thing, torch.Tensor):
        return thing.to("meta")
    if isinstance(thing, torch.device):
        return torch.device("meta")
    if isinstance(thing, tuple) and hasattr(thing, "_fields"):
        return type(thing)(*(to_meta(part, seen) for part in thing))
    if isinstance(thing, list):
        return [to_meta(part, seen) for part in thing]
    if type(thing).__module__.startswith("det.") and id(thing) not in seen:
        seen.add(id(thing))
        for part in thing.to("meta").modules() if isinstance(thing, torch.nn.Module) else [thing]:
            vars(part).update({key: to_meta(value, seen) for key, value in vars(part).items()})
    return thing


@pytest.mark.parametrize("name", SETTINGS)
def test_a_step_reads_nothing_back_and_stays_on_its_device(name, monkeypatch):
    # On the meta device, .item(), a shape that depends on values, and a stray CPU tensor are all errors.
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda _: False)  # autocast does not know that device
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    task, _ = tiny_task(name, **SETTINGS[name] | ({"hops": 0} if name == "node" else {}))  # meta has no sparse product
    batch = to_meta(next(iter(task.batches())), set())
    loss_of(to_meta(task, set()), batch).backward()
    assert all(parameter.grad.is_meta for parameter in task.model.parameters())


class Reads(TorchDispatchMode):
    """Counts the operations that wait for a GPU: those that give Python a value, or whose shape depends on values."""

    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name = operation.__name__.split(".")[0]
        if name in ("index", "index_put", "index_put_"):
            self.count += any(index is not None and index.dtype == torch.bool for index in args[1])
        else:
            self.count += bool({torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & {*operation.tags})
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize(("model", "most"), [("det", 0), ("det+", 9), ("det+inductive", 9)])
def test_the_reads_of_a_whole_step(model, most):
    """Paths of three edges need two for each edge, one to merge them, and one each for profiles and known answers."""
    task = tiny_task("kg", model=model, path_length=3)[0]
    (loss, optimizer), batches = loss_and_optimizer(task), task.batches()
    optimizer.step(loss(batches[0]), 0)
    with Reads() as reads:
        optimizer.step(loss(batches[1]), 1)
    assert reads.count == most


def test_the_reads_of_a_search_do_not_grow_with_its_chunks(monkeypatch):
    counts, x, edges = [], torch.randn(300, 8), torch.randint(300, (2, 900))
    for numbers in (2**22, 2**10):
        monkeypatch.setattr("det.nn.search.numbers_at_once", lambda _, numbers=numbers: numbers)
        with Reads() as reads:
            semantic_search(SemanticOperator(8), x, edges, 4, 16)
        counts.append(reads.count)
    assert counts == [1, 1]


def test_dets_half_of_det_plus_compiles(tmp_path):
    assert train_tiny("kg", tmp_path, model="det+", compile="trace", epochs=1).info["compiled"] == "eager"


def test_a_large_graph_has_dense_gradients_where_gpus_share_them(monkeypatch):
    graph = replace(tiny_task("kg")[1], relations=[str(number) for number in range(1000)])
    assert DETConfig().defaults_for(graph)["sparse_updates"]
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr("det.kg.models.det.resolve", lambda _: torch.device("cuda"))
    assert not DETConfig().defaults_for(graph)["sparse_updates"]


@pytest.mark.parametrize("name", ["kg", "graph"])
def test_each_bfloat16_gradient_is_close_to_the_float32_one(name):
    """A table's row is used thousands of times here, which a sum in bfloat16 would lose."""
    plain = dict.fromkeys(["dropout", "embedding_dropout", "answer_dropout"] if name == "kg" else [], 0)
    task, gradients = tiny_task(name, batch_size=600, **plain)[0], []
    if name == "kg":
        task.search()
    batch = next(iter(task.batches()))
    batch = batch.repeat(20, 1, 1) if name == "kg" else type(batch)(*(torch.cat([part] * 40) for part in batch))
    for dtype in (torch.float32, torch.bfloat16):
        torch.manual_seed(0)
        loss = accelerated(partial(loss_of, task), CPU, dtype)(batch)
        gradients.append(torch.autograd.grad(loss, list(task.model.parameters())))
    for (key, _), exact, rounded in zip(task.model.named_parameters(), *gradients, strict=True):
        assert (rounded - exact).norm() <= 0.05 * exact.norm() + 1e-4, key


@pytest.mark.parametrize("name", ["kg", "graph"])
def test_two_models_compile_ahead_for_every_batch_of_an_epoch(name):
    tasks = [tiny_task(name, compile="trace", batch_size=3, semantic=on)[0] for on in (True, False)]
    losses = [loss_and_optimizer(task)[0] for task in tasks]
    assert name == "kg" or 2 * len(list(tasks[0].shapes())) > torch._dynamo.config.recompile_limit
    with torch.compiler.set_stance("fail_on_recompile"):
        for task, loss in zip(tasks, losses, strict=True):
            assert all(loss(batch).isfinite() for batch in task.batches())


def test_compiling_keeps_the_gradient_of_the_molecule_head_in_float32():
    task = tiny_task("graph", **SETTINGS["graph"])[0]
    compile_ahead(task.model, accelerated(task.loss, CPU, torch.bfloat16, "aot_eager"), [next(task.batches())])
    gradient = task.model.head.weight.grad
    assert (gradient != gradient.bfloat16()).float().mean() > 0.9


@pytest.mark.parametrize("model", ["gcn", "graphsage"])
def test_a_baseline_counts_a_hubs_neighbors_in_bfloat16_too(model):
    spokes = torch.arange(1, 3000)
    star = Data(x=torch.ones(3000, 4), edge_index=torch.stack([0 * spokes, spokes]), y=torch.arange(3000) % 2)
    task = NodeTask(load_graph(star), NodeConfig.of(TINY | {"model": model, "blocks": 2, "input_scale": 1}))
    exact = task.predict()[0]
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(task.predict()[0].float(), exact, atol=0.03 * exact.abs().max().item(), rtol=0)


def test_auto_compiles_only_on_a_gpu_that_has_the_tools(monkeypatch):
    gpu = torch.device("cuda")
    monkeypatch.setattr("det.core.device.find_spec", lambda _: True)
    monkeypatch.setattr("shutil.which", lambda _: "gcc")
    assert [compiler("auto", gpu), compiler("auto", CPU), compiler(False, gpu)] == ["inductor", None, None]
    monkeypatch.setattr("shutil.which", lambda _: None)
    assert compiler("auto", gpu) is None


@pytest.mark.parametrize("name", SETTINGS)
def test_the_bfloat16_loss_is_close_to_the_float32_one(name):
    task, losses = tiny_task(name, **SETTINGS[name])[0], []
    batch = next(iter(task.batches()))
    for dtype in (torch.float32, torch.bfloat16):
        torch.manual_seed(0)
        losses.append(accelerated(partial(loss_of, task), CPU, dtype)(batch).item())
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.02)


def test_a_gpu_that_is_not_there_is_named(tmp_path):
    with pytest.raises(DetError, match="no such GPU"):
        train_tiny("kg", tmp_path, device="cuda:99")
