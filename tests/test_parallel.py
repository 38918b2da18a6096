"""Two gloo processes on loopback, under torchrun. This file is also the script that they run."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from conftest import train_tiny
from safetensors.torch import load_file, save_file

# With no random numbers in a step, two processes compute what one does. The batches' sizes are odd.
DROPOUTS = ["dropout", "neighbor_dropout", "source_dropout", "embedding_dropout", "answer_dropout"]
EXACT = dict.fromkeys([*DROPOUTS, "negatives", "fetch_weight"], 0) | {"neighbors": 64, "batch_size": 69, "epochs": 2}
CASES = {
    "kg": ("kg", EXACT),
    "kg-sparse": ("kg", EXACT | {"sparse_updates": True}),
    "graph": ("graph", {"batch_size": 9}),
    "graph-semantic": ("graph", {"batch_size": 9, "structural": False}),
    "kg-random": ("kg", {"path_length": 2}),
}


def torchrun(*words):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    command += ["--master-addr", "127.0.0.1", "--master-port", port, *map(str, words)]
    env = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parallel")
    torchrun(__file__, folder)
    return folder


@pytest.mark.parametrize("case", list(CASES)[:-1])
def test_two_processes_match_one_at_the_same_total_batch(case, shared, tmp_path):
    name, settings = CASES[case]
    alone, together = (
        train_tiny(name, tmp_path, **settings).info,
        json.loads((shared / f"0/{case}/run.json").read_text()),
    )
    assert together["processes"] == 2
    assert [p["loss"] for p in together["curve"]] == pytest.approx([p["loss"] for p in alone["curve"]], rel=1e-4)
    weights = [load_file(folder / "model.safetensors") for folder in (tmp_path, shared / "0" / case)]
    # Softmax is blind to these, so their gradients are rounding noise, which Adam scales up to whole steps.
    weights = [{k: v for k, v in w.items() if not k.endswith(("offset", "bias.bias", "paths.bias"))} for w in weights]
    torch.testing.assert_close(*weights, atol=2e-4, rtol=0)


@pytest.mark.parametrize("case", CASES)
def test_the_processes_end_with_the_same_weights_and_only_the_first_writes(case, shared):
    assert (shared / f"{case}-0.weights").read_bytes() == (shared / f"{case}-1.weights").read_bytes()
    assert not (shared / "1").exists()


def test_the_command_prints_one_result(tmp_path):
    printed = torchrun("-m", "det", "train", "kg", "Nations", "--out", tmp_path / "run", "--epochs", 1)
    assert json.loads(printed)["test"]["queries"] == 402


if __name__ == "__main__":
    root, rank = Path(sys.argv[1]), os.environ["RANK"]
    for case, (name, settings) in CASES.items():
        model = train_tiny(name, root / rank / case, **settings).task.model  # each is given a folder of its own
        save_file({key: value.clone() for key, value in model.state_dict().items()}, root / f"{case}-{rank}.weights")
