"""The step that a GPU runs, as far as a machine without one can check it."""

from contextlib import nullcontext
from functools import partial

import pytest
import torch
from conftest import tiny_task, train_tiny

from det import DetError
from det.core.device import accelerated
from det.core.optim import Optimizer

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
    to_meta(task, set()).loss(batch).backward()
    assert all(parameter.grad.is_meta for parameter in task.model.parameters())


@pytest.mark.parametrize("name", ["kg", "graph"])
def test_the_loss_compiles_to_one_graph_and_trains_float32_weights(name, monkeypatch):
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="aot_eager"))
    task, _ = tiny_task(name, **SETTINGS[name])
    if task.search_every:
        task.search()
    batches = list(task.batches())
    step, optimizer = (
        accelerated(task.loss, CPU, torch.bfloat16, True),
        Optimizer(task.model, task.config, 9, torch.bfloat16),
    )
    optimizer.step(step(batches[0]), 0)
    with torch.compiler.set_stance("fail_on_recompile"):
        loss = step(batches[1 if name == "kg" else 0])
    assert loss.dtype == torch.float32
    assert all(p.grad.dtype == torch.float32 and p.grad.isfinite().all() for p in task.model.parameters())


@pytest.mark.parametrize("name", SETTINGS)
def test_the_bfloat16_loss_is_close_to_the_float32_one(name):
    task, losses = tiny_task(name, **SETTINGS[name])[0], []
    batch = next(iter(task.batches()))
    for dtype in (torch.float32, torch.bfloat16):
        torch.manual_seed(0)
        losses.append(accelerated(task.loss, CPU, dtype, False)(batch).item())
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.02)


def test_a_gpu_that_is_not_there_is_named(tmp_path):
    with pytest.raises(DetError, match="no such GPU"):
        train_tiny("kg", tmp_path, device="cuda:99")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", SETTINGS)
def test_training_on_a_gpu_lowers_the_loss(name, tmp_path):
    curve = train_tiny(name, tmp_path, device="cuda", precision="auto", epochs=30, **SETTINGS[name]).info["curve"]
    assert curve[-1]["loss"] < curve[0]["loss"]
