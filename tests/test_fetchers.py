"""Semantic neighbours by a rule of one's own, and each model's own settings."""

from pathlib import Path

import pandas as pd
import pytest
import torch
from conftest import DET, random_data, random_kg

from det import DetError, kg, node
from det.kg.models import MODELS

QUICK = DET | {"progress": False}
EXAMPLE = f"{Path(__file__).parents[1]}/fetchers/shared_neighbors.py:shared_neighbors"


def everyone(graph):
    return pd.DataFrame([(a, b) for a in graph.nodes for b in graph.nodes], columns=["entity", "neighbor"])


def test_a_rule_sees_only_training_triples_and_never_fetches_a_linked_entity(tmp_path):
    graph, seen = random_kg(), []
    kg.train(graph, tmp_path, fetch=lambda training: seen.append(training) or everyone(training), **QUICK)
    train = [(graph.entities[h], graph.relations[r], graph.entities[t]) for h, r, t in graph.train.tolist()]
    assert list(seen[0].edges.itertuples(index=False, name=None)) == train
    run = kg.load_run(tmp_path, "cpu")
    for entity in graph.entities:
        near = {entity, *(end for h, _, t in train if entity in (h, t) for end in (h, t))}
        fetched = kg.neighbors(run, entity).query("kind == 'semantic'")["node"]
        assert set(fetched) == set([other for other in graph.entities if other not in near][:4])


def test_a_table_a_file_and_a_function_fetch_alike_and_show_in_the_label(tmp_path):
    table = everyone(node.run.load_graph(random_data()).unlabelled())
    table.to_csv(tmp_path / "pairs.csv", index=False)
    rules = {"everyone": everyone, "table": table, "pairs": tmp_path / "pairs.csv"}
    runs = [node.train(random_data(), tmp_path / name, fetch=rule, **QUICK) for name, rule in rules.items()]
    assert [run.info["model"] for run in runs] == [f"det-by-{name}" for name in rules]
    assert all(torch.equal(run.task.model.semantic_ids, runs[0].task.model.semantic_ids) for run in runs)
    assert runs[0].task.model.semantic_ids[-1].tolist() == list(range(4))  # that node has no edges


def test_the_example_rule_fetches_those_that_share_a_neighbor(tmp_path):
    pairs = [(f"{kind}{i}", "of", f"family {i}") for i in range(20) for kind in "ab"]
    run = kg.train(kg.KnowledgeGraph.from_triples(pairs, pairs[:1], pairs[:1]), tmp_path, fetch=EXAMPLE, **QUICK)
    assert kg.neighbors(run, "a7").query("kind == 'semantic'")["node"].tolist() == ["b7"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("nearest", "give a table's path"),
        (EXAMPLE + "s", "has no function"),
        (lambda _: None, "must give a DataFrame"),
        (pd.DataFrame({"entity": ["x"], "neighbor": ["y"]}), "no pair of this graph's ids"),
    ],
)
def test_a_bad_rule_is_named(rule, message, tmp_path):
    with pytest.raises(DetError, match=message):
        kg.train(random_kg(), tmp_path, fetch=rule, **QUICK)


def test_another_models_setting_gets_a_warning_and_is_not_stored(tmp_path):
    with pytest.warns(UserWarning, match="det\\+inductive has no setting 'blocks', 'width'"):
        run = kg.train(random_kg(), tmp_path, model="det+inductive", width=8, blocks=2, epochs=1, progress=False)
    assert "width" not in run.info["settings"]
    with pytest.raises(DetError, match="choose from " + ", ".join(MODELS).replace("+", ".")):
        kg.train(random_kg(), tmp_path, model="transe")
