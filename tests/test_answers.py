"""Predictions by name, against the models' raw scores."""

import csv
import io
import random
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
import torch
from conftest import TINY, assert_fails_in_one_line, random_triples

from det import graph, kg, node
from det.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"
QUICK = TINY | {"epochs": 2, "progress": False}
ODD = {"e0": "=1+1", "e1": "<b>", "e2": "$x_1$", "e3": "NA", "e4": "007", "e5": "7", "e6": 'Zürich, "東京"'}
TRIPLES = [(ODD.get(h, h), r, ODD.get(t, t)) for h, r, t in random_triples()]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    kg.train(pd.DataFrame(TRIPLES), folder / "kg", model="det", evidence="train", **QUICK)
    node.train(EXAMPLES / "plots", folder / "node", **QUICK | {"epochs": 60, "width": 32})
    graph.train(EXAMPLES / "molecules.csv", folder / "graph", **QUICK)
    return folder


def det(capsys, *words):
    assert main([str(word) for word in words]) == 0
    return list(csv.reader(io.StringIO(capsys.readouterr().out)))


@pytest.mark.parametrize("given", ["head", "tail"])
def test_answers_follow_the_scores_and_known_ones_are_left_out(given, runs):
    run = kg.load_run(runs / "kg")
    found = kg.predict(run, relation="r1", top=99, **{given: "007"})
    names = run.task.graph.entities
    scores = run.task.model(torch.tensor([names.index("007")]), torch.tensor([1 if given == "head" else 4]))[0].tolist()
    true = {name for name in names if (("007", "r1", name) if given == "head" else (name, "r1", "007")) in TRIPLES}
    expected = sorted((pair for pair in zip(scores, names, strict=True) if pair[1] not in true), reverse=True)
    assert true
    assert list(zip(found["score"], found["entity"], strict=True)) == expected


def test_a_file_of_queries_gives_each_ones_answers_in_order(runs, tmp_path, capsys):
    (tmp_path / "q.csv").write_text("Head;Relation;Tail\nNA;r2;?\n;r0;7\n")
    rows = det(capsys, "predict", runs / "kg", "--file", tmp_path / "q.csv", "--top", 2)
    single = [
        row[0]
        for flags in (["--head", "NA", "--relation", "r2"], ["--tail", "7", "--relation", "r0"])
        for row in det(capsys, "predict", runs / "kg", *flags, "--top", 2)[1:]
    ]
    assert rows[0] == ["head", "relation", "tail", "entity", "score"]
    assert [row[:3] for row in rows[1:]] == [["NA", "r2", "?"]] * 2 + [["", "r0", "7"]] * 2
    assert [row[3] for row in rows[1:]] == single


def test_neighbors_are_the_linked_entities_and_remote_ones(runs):
    run = kg.load_run(runs / "kg")
    names, found = run.task.graph.entities, kg.neighbors(run, "7", top=99)
    pairs = [{names[h], names[t]} for h, _, t in run.task.graph.train.tolist()]
    by_kind = found.groupby("kind")["node"].agg(set)
    assert by_kind["structural"] == {name for name in names if name != "7" and {"7", name} in pairs}
    assert len(by_kind["semantic"] - by_kind["structural"] - {"7"}) == 4


def test_exported_names_stay_text(runs, capsys):
    rows = {row[0]: row[1:] for row in det(capsys, "embeddings", runs / "kg")}
    assert {"'=1+1", *list(ODD.values())[1:]} < rows.keys()
    task = kg.load_run(runs / "kg").task
    expected = task.model.entities.weight[task.graph.entities.index("NA")].tolist()
    assert [float(cell) for cell in rows["NA"]] == pytest.approx(expected)


def test_the_nodes_with_no_label_get_one_by_name(runs, capsys):
    labels = pd.read_csv(EXAMPLES / "plots/nodes.csv", index_col="node")["label"]
    assert [row[0] for row in det(capsys, "predict", runs / "node")[1:]] == list(labels.index[labels.isna()])
    every = node.predict(node.load_run(runs / "node"), known=True).set_index("node")["label"]
    assert (every == labels)[labels.notna()].mean() > 0.85


def test_molecules_keep_their_order_and_an_unreadable_one_its_row(runs):
    run, smiles = graph.load_run(runs / "graph"), ["c1ccccc1CCCO", "C", "C1CC", "[Na+].[Cl-]", "OCCCc1ccccc1", "[Fe+7]"]
    with pytest.warns(UserWarning, match="row 2: RDKit cannot read"):
        found = graph.predict(run, smiles)
    alone = [torch.nan if s == "C1CC" else graph.predict(run, [s])["prediction"][0] for s in smiles]
    assert list(found["smiles"]) == smiles
    assert list(found["prediction"]) == pytest.approx(alone, abs=1e-5, nan_ok=True)
    assert alone[0] == alone[4] != alone[1]


def test_predictions_are_in_the_targets_units(runs, tmp_path):
    table = pd.read_csv(EXAMPLES / "molecules.csv")
    scaled = graph.train(table.assign(logp=table["logp"] * 1000 + 50), tmp_path, **QUICK)
    plain, large = (graph.predict(run, table)["prediction"] for run in (graph.load_run(runs / "graph"), scaled))
    assert list((large - 50) / 1000) == pytest.approx(list(plain), abs=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_any_run_predicts_the_same_after_saving_and_loading(seed, tmp_path):
    draw, name = random.Random(seed), ("kg", "node", "graph")[seed % 3]
    data = {"kg": pd.DataFrame(TRIPLES), "node": EXAMPLES / "plots", "graph": EXAMPLES / "molecules.csv"}[name]
    asked = {"kg": [pd.DataFrame([["=1+1", "r0", ""]])], "node": [], "graph": [["CCO"]]}[name]
    settings = {"seed": seed, "blocks": draw.choice([1, 2]), "operator": draw.choice(["det", "infonce", "l1", "l2"])}
    task = import_module(f"det.{name}")
    run = task.train(
        data, tmp_path, **QUICK | settings | {draw.choice(["semantic", "structural"]): draw.random() < 0.7}
    )
    pd.testing.assert_frame_equal(task.predict(task.load_run(tmp_path), *asked), task.predict(run, *asked))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict kg --head e100 --relation r0", "unknown entity 'e100'; near matches: 'e10'"),
        ("predict kg --head 7 --tail 7 --relation r0", "either a head or a tail"),
        ("predict kg --head 7", "needs a relation"),
        ("predict kg --head 7 --relation r0 --top 0", "at least 1"),
        ("predict kg --file absent.csv", "absent.csv"),
        ("predict node --smiles C", "--smiles does not apply"),
        ("predict graph", "--smiles or --file"),
        ("neighbors graph 3", "a run on molecules"),
        ("neighbors node", "required: NODE"),
        ("train kg Nations --out kg", "holds a finished run"),
    ],
)
def test_a_mistake_is_one_line(command, message, runs, capsys, monkeypatch):
    monkeypatch.chdir(runs)
    assert_fails_in_one_line(command, message, capsys)
