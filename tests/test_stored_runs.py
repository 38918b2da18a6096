"""Run folders outlive a kill, and the release that stored them."""

import json
import multiprocessing
import random
import time
from functools import partial
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
import torch
from conftest import DET, EVERY_EPOCH, assert_same_weights, random_kg

from det import DetError, kg
from det.io.files import write_json
from det.kg.models import MODELS

STORED = Path(__file__).parent / "stored"
ANSWERS = {
    f"{path.parent.name}/{name}": answers
    for path in sorted(STORED.glob("*/answers.json"))
    for name, answers in json.loads(path.read_text()).items()
}
ASKED = {"kg": {"head": "sodium", "relation": "in group"}, "node": {}, "graph": {"smiles": ["CCO", "c1ccccc1Cl"]}}


@pytest.mark.parametrize("name", ASKED)
def test_a_run_of_format_1_gives_what_it_gave_when_stored(name):
    """Never make these folders again: a later format has to open them as they are."""
    task, expected = import_module(f"det.{name}"), json.loads((STORED / "format-1/expected.json").read_text())[name]
    run = task.load_run(STORED / "format-1" / name, "cpu")
    assert run.evaluate("test") == pytest.approx(expected["test"], rel=1e-3)
    for column, values in task.predict(run, **ASKED[name]).items():
        assert list(values) == pytest.approx(expected["predicted"][column], abs=1e-4)


def assert_same_table(table, expected):
    for column, values in expected.items():
        found = table[column].astype(object).where(table[column].notna(), None)
        assert list(found) == pytest.approx(values, abs=1e-4), column


@pytest.mark.parametrize("name", ANSWERS)
def test_every_stored_model_gives_its_answers(name):
    kind, expected = Path(name).name.split("-")[0], ANSWERS[name]
    task = import_module(f"det.{kind}")
    run = task.load_run(STORED / name, "cpu")
    scores = run.evaluate("test")
    assert {metric: scores[metric] for metric in expected["test"]} == pytest.approx(expected["test"], rel=1e-3)
    assert_same_table(task.predict(run, **ASKED[kind]), expected["predicted"])
    if kind == "kg":
        assert_same_table(kg.neighbors(run, "sodium"), expected["neighbors"])
        found = kg.explain(run, "sodium", "in group", expected["predicted"]["entity"][0], top=99)
        reasons = expected["explained"]
        effects = {k: v for k, v in zip(reasons["evidence"], reasons["effect"], strict=True) if abs(v) >= 1e-3}
        assert dict(zip(found["evidence"], found["effect"], strict=True)) == pytest.approx(effects, abs=1e-4)


def train(folder, started=None):
    torch.set_num_threads(1)
    graph = random_kg()
    if started:
        kg.train(graph, folder.with_suffix(".warm"), progress=False, **DET | {"epochs": 1})
        started.set()
    return kg.train(graph, folder, progress=False, **DET | EVERY_EPOCH | {"epochs": 12})


def test_training_killed_at_ten_random_moments_resumes_to_the_same_weights(tmp_path, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    context, draw, cut_short = multiprocessing.get_context("forkserver"), random.Random(0), 0
    context.set_forkserver_preload(["det.kg", "det.node", "det.graph", "torch._dynamo"])
    whole = train(tmp_path / "whole")
    for attempt in range(100):
        folder, started = tmp_path / str(attempt), context.Event()
        process = context.Process(target=train, args=(folder, started))
        process.start()
        assert started.wait(120)
        time.sleep(draw.uniform(0, 1.5) * sum(whole.info["seconds"].values()))
        process.kill()
        process.join()
        finished = (folder / "run.json").exists() and not (folder / "started.json").exists()
        assert_same_weights(kg.load_run(folder, "cpu") if finished else train(folder), whole)
        if (cut_short := cut_short + (not finished)) == 10:
            break
    assert cut_short == 10


def test_a_truncated_checkpoint_is_named(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("det.store.runs.store", lambda *_: 1 / 0)
        kg.train(random_kg(), tmp_path, progress=False, **DET | EVERY_EPOCH)
    (tmp_path / "checkpoint.pt").write_bytes((tmp_path / "checkpoint.pt").read_bytes()[:5000])
    with pytest.raises(DetError, match=r"checkpoint\.pt is truncated"):
        kg.train(random_kg(), tmp_path, progress=False, **DET | EVERY_EPOCH)


def test_every_model_has_a_stored_run():
    stored = {json.loads(path.read_bytes())["settings"].get("model") for path in STORED.glob("*/kg-*/run.json")}
    assert stored >= MODELS.keys()


@pytest.mark.parametrize("again", ["train", "update"])
def test_a_run_survives_a_replacement_that_fails_halfway(again, tmp_path, monkeypatch):
    def full_disk(path, content):
        if path.name.startswith("names"):
            raise OSError("No space left on device")
        write_json(path, content)

    old = kg.train(random_kg(), tmp_path, progress=False, **DET)
    monkeypatch.setattr("det.store.folders.write_json", full_disk)
    with pytest.raises(OSError, match="No space"):
        if again == "train":
            kg.train(random_kg(seed=1), tmp_path, overwrite=True, progress=False, **DET)
        else:
            kg.update(old, pd.DataFrame([("e1", "r0", "e1")]), tmp_path, overwrite=True)
    assert kg.load_run(tmp_path, "cpu").evaluate() == old.evaluate()
