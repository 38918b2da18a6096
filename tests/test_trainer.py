"""The trainer and the run folder, for all three tasks."""

import json
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from conftest import EVERY_EPOCH, assert_fails_in_one_line, assert_same_weights, tiny_task, train_tiny

from det import DetError
from det.cli import main
from det.core.optim import Muon
from det.core.threads import _Share, sharing_cores
from det.graph.config import GraphConfig
from det.kg.models.det import DETConfig
from det.node.config import NodeConfig
from det.store.runs import train_run

each_task = pytest.mark.parametrize("name", ["kg", "node", "graph"])


def spoil_third_epoch(name, folder, spoil, **settings):
    task, data = tiny_task(name, **EVERY_EPOCH | settings)
    (term,), steps = task.terms(), iter(range(10**6))

    def loss(batch):
        return spoil(term.loss(batch)) if next(steps) >= 2 * task.steps_per_epoch else term.loss(batch)

    task.terms = lambda: [term._replace(loss=loss)]
    train_run(name, task, data, folder, overwrite=False, progress=False)


def interrupt(_):
    raise KeyboardInterrupt


@each_task
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(name, precision, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        spoil_third_epoch(name, tmp_path / "cut", interrupt, precision=precision)
    first_epochs = torch.load(tmp_path / "cut/checkpoint.pt")["history"]["curve"]
    resumed, whole = (
        train_tiny(name, tmp_path / folder, precision=precision, **EVERY_EPOCH) for folder in ("cut", "whole")
    )
    assert_same_weights(resumed, whole)
    assert [point["loss"] for point in resumed.info["curve"]] == [point["loss"] for point in whole.info["curve"]]
    assert len(first_epochs) == 2
    assert resumed.info["curve"][:2] == first_epochs  # with their seconds, so they were not trained again
    assert not (tmp_path / "cut/checkpoint.pt").exists()


def test_a_checkpoint_of_other_settings_is_not_resumed(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        spoil_third_epoch("kg", tmp_path / "cut", interrupt)
    with pytest.raises(DetError, match="other settings"):
        train_tiny("kg", tmp_path / "cut", lr=0.01)
    assert_same_weights(train_tiny("kg", tmp_path / "cut", True, lr=0.01), train_tiny("kg", tmp_path / "new", lr=0.01))


def test_a_nan_loss_stops_training_and_keeps_the_last_good_checkpoint(tmp_path):
    with pytest.raises(DetError, match="NaN or infinite in epoch 3"):
        spoil_third_epoch("kg", tmp_path, lambda loss: loss * torch.nan)
    state = torch.load(tmp_path / "checkpoint.pt")
    assert len(state["history"]["curve"]) == 2
    assert all(tensor.isfinite().all() for tensor in state["model"].values())


@each_task
def test_a_stored_run_has_the_best_epochs_score(name, tmp_path):
    run = train_tiny(name, tmp_path, epochs=6, lr=0.1)
    metric, pick = run.task.metric, min if name == "graph" else max
    loaded = import_module(f"det.{name}").load_run(tmp_path, "cpu")
    assert loaded.evaluate("valid")[metric] == pick(point[metric] for point in run.info["curve"])
    assert loaded.evaluate("test") == run.evaluate("test")
    assert sorted(p.name for p in tmp_path.iterdir()) == [
        "graph.safetensors",
        "model.safetensors",
        "names.json",
        "run.json",
    ]


@each_task
@pytest.mark.parametrize(
    "switch",
    [
        {"semantic": False},
        {"structural": False},
        {"operator": "l1"},
        {"operator": "l2"},
        {"operator": "infonce"},
        {"seed": 1},
    ],
)
def test_each_switch_trains_another_model(name, switch, tmp_path):
    plain, other = train_tiny(name, tmp_path / "a", epochs=1), train_tiny(name, tmp_path / "b", epochs=1, **switch)
    assert plain.info["curve"][0]["loss"] != other.info["curve"][0]["loss"]


def test_nothing_is_overwritten_unasked(tmp_path):
    train_tiny("kg", tmp_path / "run")
    with pytest.raises(DetError, match="finished run"):
        train_tiny("kg", tmp_path / "run", seed=1)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(DetError, match="not a run folder"):
        train_tiny("kg", tmp_path, overwrite=True)


def test_a_damaged_or_newer_run_is_named_as_such(tmp_path):
    from det import kg

    info = train_tiny("kg", tmp_path).info
    (tmp_path / "model.safetensors").write_bytes((tmp_path / "model.safetensors").read_bytes()[:-10])
    with pytest.raises(DetError, match="truncated"):
        kg.load_run(tmp_path)
    (tmp_path / "run.json").write_text(json.dumps(info | {"format": 99}))
    with pytest.raises(DetError, match="format 99"):
        kg.load_run(tmp_path)


@pytest.mark.parametrize("config", [DETConfig, NodeConfig, GraphConfig])
@pytest.mark.parametrize(
    ("key", "value"),
    [("epocs", 3), ("epochs", 0), ("epochs", 2.5), ("lr", "nan"), ("dropout", 1), ("operator", "l3"), ("width", 30)],
)
def test_a_bad_setting_is_named(config, key, value):
    with pytest.raises(DetError, match=f"'{key}'"):
        config.of({key: value})


def test_muon_follows_torchs():
    ours = [torch.zeros(shape, requires_grad=True) for shape in ((8, 16), (16, 8), (8, 8))]
    theirs = [torch.zeros_like(matrix, requires_grad=True) for matrix in ours]
    optimizers = Muon(ours, 0.1, 0.5, torch.float32), torch.optim.Muon(theirs, 0.1, 0.5, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, atol=0.005, rtol=0)  # theirs is in bfloat16; entries are about 0.05


def test_muon_catches_up_on_the_steps_that_it_sits_out():
    always, seldom = (torch.zeros(8, 16, requires_grad=True) for _ in range(2))
    always.grad = seldom.grad = torch.randn(8, 16)
    optimizers = Muon([always], 0.1, 0, torch.float32), Muon([seldom], 0.1, 0, torch.float32, every=3)
    for step in range(1, 7):
        for optimizer in optimizers:
            optimizer.step()
        assert torch.allclose(always, seldom, atol=1e-4) == (step % 3 == 0)


def test_checkpoints_go_by_elapsed_time(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        spoil_third_epoch("kg", tmp_path, interrupt, checkpoint_seconds=3600)
    assert not (tmp_path / "checkpoint.pt").exists()


@pytest.mark.parametrize(
    ("model", "advice"),
    [("det", "lower 'width' or 'batch_size', or"), ("det+inductive", "lower 'batch_size' or 'path_edges' or")],
)
def test_a_lack_of_memory_names_the_models_own_settings(model, advice, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("det.store.runs.fit", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    assert_fails_in_one_line(f"train kg Nations --out {tmp_path / 'run'} --set model={model}", advice, capsys)


def test_another_error_that_speaks_of_memory_keeps_its_traceback(tmp_path, monkeypatch):
    monkeypatch.setattr("det.store.runs.fit", Mock(side_effect=RuntimeError("CUDA error: an illegal memory access")))
    with pytest.raises(RuntimeError, match="illegal memory"):
        main(["train", "kg", "Nations", "--out", str(tmp_path / "run")])


def test_threads_are_given_up_while_cores_are_short_and_taken_back_later(monkeypatch):
    now = {"wall": 0.0, "cpu": 0.0, "preempted": 0}
    clocks = SimpleNamespace(monotonic=lambda: now["wall"], process_time=lambda: now["cpu"])
    monkeypatch.setattr("det.core.threads.time", clocks)
    monkeypatch.setattr("det.core.threads._preemptions", lambda: now["preempted"])
    monkeypatch.setattr("det.core.threads._share", _Share())
    threads = [4]
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads[-1])
    monkeypatch.setattr(torch, "set_num_threads", threads.append)
    with sharing_cores() as adjust:
        for seconds, cores, preempted in [(1, 4, 0), (1, 1.5, 0), (1, 2.1, 900), (1, 2, 0), (99, 2, 0), (1, 1, 900)]:
            now.update(wall=now["wall"] + seconds, cpu=now["cpu"] + cores * seconds)
            now["preempted"] += preempted
            adjust()
    with sharing_cores():
        assert threads == [4, 2, 4, 1, 4, 1]
