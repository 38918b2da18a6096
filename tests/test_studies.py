"""Table 1's count and Figure 5's clock."""

import pytest
import torch
from conftest import DET, random_kg

from det.kg.task import KGTask
from det.paper.studies.hops import hop_frequencies
from det.paper.studies.planted import GRAPHS, run_arms
from det.paper.studies.timing import time_training


def test_hop_frequencies_against_listing_every_walk():
    graph = random_kg(entities=40, count=70, held_out=5)
    edges = graph.train[:, ::2].tolist()
    ends, expected = range(len(graph.entities)), {}
    for k in range(1, 6):
        ends = [tail for end in ends for head, tail in edges if head == end]
        expected[f"{k}-hop"] = len(ends) / len(set(ends))
    assert hop_frequencies(graph) == pytest.approx(expected)


@pytest.mark.parametrize("name", GRAPHS)
def test_a_planted_relative_is_remote_and_alone_holds_the_answer(name):
    data, relatives, asked = GRAPHS[name](0)
    edges = data.train[:, ::2] if name == "Twins" else data.edge_index.T
    assert not {*map(frozenset, edges.tolist())} & {
        frozenset((a, b)) for a in asked.tolist() for b in relatives[a].tolist()
    }
    if name == "Twins":
        holds = {h: t for h, r, t in data.train.tolist() if data.relations[r] == "holds"}
        assert all(holds[int(relatives[h])] == t for h, _, t in data.test.tolist())
    else:
        x = torch.sparse_csr_tensor(data.offsets, data.columns, data.values).to_dense()[:, 32:37]
        assert not x[asked].any()
        assert torch.equal(x[relatives[asked, 0]].argmax(1), data.y[asked])


def test_det_with_its_defaults_solves_the_planted_families_and_the_structural_model_guesses(tmp_path):
    accuracy = {
        row["model"]: row["metrics"]["test"]["accuracy"] for row in run_arms("Families", 0, {"device": "cpu"}, tmp_path)
    }
    assert min(accuracy["det"], accuracy["true-relatives"]) > 90
    assert max(accuracy["structural"], accuracy["det-random-neighbors"]) < 35


def test_timing_charges_search_to_det_alone_and_leaves_out_the_warm_up(tmp_path, monkeypatch):
    clock, costs = [0.0], iter([100, 100, 50, 50, 2, 4, 3, 5])

    def search(_):
        clock[0] += next(costs)

    monkeypatch.setattr("det.core.device.time.perf_counter", lambda: clock[0])
    monkeypatch.setattr(KGTask, "search", search)
    timing = time_training("kg", random_kg(), DET | {"epochs": 5, "search_every": 2}, 2, tmp_path)
    searches = {model: [times["search"] for times in rounds] for model, rounds in timing["seconds"].items()}
    assert searches == {"structural": [0, 0], "det": [2, 3], "det-live": [4, 5]}
    assert timing["repeats"] == {"steps": 5, "search": 3}


def test_timing_scales_the_steps_that_it_takes_up_to_an_epoch(tmp_path, monkeypatch):
    clock = [0.0]

    def step(*_):
        clock[0] += 1

    monkeypatch.setattr("det.core.device.time.perf_counter", lambda: clock[0])
    monkeypatch.setattr("det.core.optim.Optimizer.step", step)
    graph = random_kg()
    timing = time_training("kg", graph, DET | {"batch_size": 2}, 1, tmp_path)
    assert timing["seconds"]["det"][0]["steps"] == pytest.approx(len(graph.train)) and len(graph.train) > 40
