"""Table 1's count and Figure 5's clock."""

import pytest
from conftest import TINY, random_kg

from det.kg.task import KGTask
from det.studies.hops import hop_frequencies
from det.studies.timing import time_training


def test_hop_frequencies_against_listing_every_walk():
    graph = random_kg(entities=40, count=70, held_out=5)
    edges = graph.train[:, ::2].tolist()
    ends, expected = range(len(graph.entities)), {}
    for k in range(1, 6):
        ends = [tail for end in ends for head, tail in edges if head == end]
        expected[f"{k}-hop"] = len(ends) / len(set(ends))
    assert hop_frequencies(graph) == pytest.approx(expected)


def test_timing_charges_search_to_det_alone_and_leaves_out_the_warm_up(tmp_path, monkeypatch):
    clock, costs = [0.0], iter([100, 50, 2, 3])

    def search(_):
        clock[0] += next(costs)

    monkeypatch.setattr("det.core.device.time.perf_counter", lambda: clock[0])
    monkeypatch.setattr(KGTask, "search", search)
    timing = time_training("kg", random_kg(), TINY | {"epochs": 5, "search_every": 2}, 2, tmp_path)
    searches = {model: [times["search"] for times in rounds] for model, rounds in timing["seconds"].items()}
    assert searches == {"structural": [0, 0], "det": [2, 3]}
    assert timing["repeats"] == {"steps": 5, "search": 3}
