"""Files as the users of similar tools have them, and run folders as they treat them."""

import os
from pathlib import Path

import pandas as pd
import pytest
import torch
from conftest import (
    EVERY_EPOCH,
    TINY,
    assert_fails_in_one_line,
    loss_of,
    named,
    random_data,
    random_kg,
    random_triples,
    train_tiny,
)
from torch_geometric.data import Data
from torch_geometric.transforms import ToSparseTensor

from det import DetError, graph, kg, node
from det.graph.smiles import encode_smiles
from det.io.limits import LIMITS
from det.kg.reading import read_triples
from det.node.datasets import load_graph
from det.store.folders import claimed

EXAMPLES = Path(__file__).parents[1] / "examples"
QUICK = TINY | {"epochs": 1, "progress": False}
TRIPLES = random_triples(entities=60, count=600)
pytestmark = pytest.mark.filterwarnings("ignore:.*(an inverse in training|only in held-out)")


@pytest.fixture
def file(tmp_path):
    def write(text, name="t.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def test_a_triple_and_its_mirror_share_a_split():
    loaded = kg.load_graph(pd.DataFrame(sorted({*TRIPLES, *(triple[::-1] for triple in TRIPLES)})))
    assert all(named(loaded, split) == {t[::-1] for t in named(loaded, split)} for split in ("train", "valid", "test"))


def test_given_splits_are_told_their_mirrors_and_their_unseen_entities(file, tmp_path):
    for split, text in {"train": "a,r,b\nb,r,c\n", "valid": "b,r,a\n", "test": "c,r,new\n"}.items():
        file(text, f"{split}.csv")
    with pytest.warns(UserWarning) as warned:
        run = kg.train(tmp_path, tmp_path / "run", **QUICK)
        kg.predict(run, head="new", relation="r")
    for words in ("50.0% of the held-out triples have their mirror", "1 entities occur only", "never saw 1"):
        assert any(words in str(warning.message) for warning in warned)


def test_one_more_triple_leaves_nearly_all_in_their_split():
    before, after = (kg.load_graph(pd.DataFrame(rows)) for rows in (TRIPLES, [*TRIPLES, ("e1", "r0", "new")]))
    assert len(named(before, "test") - named(after, "test")) <= 2


def test_columns_in_another_order_are_suspected_and_can_be_named(file):
    path = file("".join(f"{h}\t{t}\t{r}\n" for h, r, t in TRIPLES))
    with pytest.warns(UserWarning, match="--columns 1,3,2"):
        kg.load_graph(path)
    assert read_triples(path, "1,3,2") == TRIPLES


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("source\tmetaedge\ttarget\n#1 hit\tr\tb\n", None),
        ("relation,x_id,x_name,y_id,y_name\nr,1,#1 hit,2,b\n", "x_name,relation,y_name"),
        ("#1 hit|r|b\n", None),
        ("# Nodes: 2 Edges: 1\n#\n#1 hit\tr\tb\n", None),
        ('"#1 hit" r  b\n', None),
    ],
)
def test_other_tools_forms_of_a_triple(text, columns, file):
    assert read_triples(file(text), columns) == [("#1 hit", "r", "b")]


def test_a_literal_between_tabs_stays_as_typed_and_n_triples_are_named(file):
    assert read_triples(file('Town 1\tlabel\t"Town 1"@en\n')) == [("Town 1", "label", '"Town 1"@en')]
    with pytest.raises(DetError, match="N-Triples"):
        read_triples(file('<http://a> <http://r> "b, c"@en .\n'))


def test_an_edge_list_may_open_with_comments(file):
    nodes = pd.DataFrame({"node": range(10), "label": [0, 1] * 5})
    edges = file("# Nodes: 4 Edges: 2\n# FromNodeId\tToNodeId\n0 1\n2 3\n")
    assert load_graph((nodes, edges)).edge_index.T.tolist() == [[0, 1], [1, 0], [2, 3], [3, 2]]


def test_an_entity_is_no_answer_to_itself_unless_training_has_such_a_triple(tmp_path):
    rows = [(h, r, t) for h, r, t in TRIPLES if h != t]
    run = kg.train(
        kg.KnowledgeGraph.from_triples([*rows[20:], ("e1", "r1", "e1")], rows[:10], rows[10:20]), tmp_path, **QUICK
    )

    def offered(relation, **options):
        return "e2" in set(kg.predict(run, head="e2", relation=relation, top=99, **options)["entity"])

    assert [offered("r0"), offered("r1"), offered("r0", known=True)] == [False, True, True]


def test_a_query_with_an_unknown_name_keeps_its_row_and_every_row_its_columns(tmp_path):
    queries = pd.DataFrame({"id": ["a", "b", "c"], "head": ["e1", "nobody", "e2"], "relation": "r0"})
    with pytest.warns(UserWarning, match="row 1: unknown entity or relation; 1 such rows"):
        found = kg.predict(kg.train(random_kg(), tmp_path, **QUICK), queries, top=2)
    assert list(found) == ["head", "relation", "tail", "entity", "score", "probability", "id"]
    assert [list(found["id"]), list(found["entity"].isna())] == [list("aabcc"), [False, False, True, False, False]]


@pytest.mark.filterwarnings("ignore:.*RDKit cannot read")
def test_molecules_keep_their_rows_and_columns_and_their_column_can_be_named(tmp_path):
    table = pd.read_csv(EXAMPLES / "molecules.csv").rename(columns={"smiles": "mol"})
    with pytest.raises(DetError, match="--columns"):
        graph.train(table, tmp_path, **QUICK)
    run = graph.train(table, tmp_path, columns="mol", **QUICK)
    assert list(graph.predict(run, ["CCO", "", None, "CCN"])["prediction"].isna()) == [False, True, True, False]
    assert list(graph.predict(run, table.head(2), columns="mol")) == ["smiles", "prediction", "logp"]


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_data_with_a_sparse_adjacency_is_the_same_graph():
    assert load_graph(ToSparseTensor()(random_data())).stored().sha256() == load_graph(random_data()).stored().sha256()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ('a,",1,6,5\nb,marsh,1,6,5\nc,",1,6,5\n', 'line 122: a lone "'),
        ("a,marsh,n/a,6,5\n", "'moisture' is missing"),
        ("a,marsh,inf,6,5\n", "not a number"),
    ],
)
def test_ditto_marks_and_missing_numbers_are_named(rows, message, file):
    with pytest.raises(DetError, match=message):
        load_graph((file((EXAMPLES / "plots/nodes.csv").read_text() + rows), EXAMPLES / "plots/edges.csv"))


@pytest.mark.parametrize("manifest", ['{"epoch": 3}', "[1]", "epoch: 3"])
def test_another_tools_run_is_never_overwritten(manifest, file, tmp_path):
    files = {"run.json": manifest, "checkpoint.pt": "theirs", "model.safetensors": "theirs"}
    for name, text in files.items():
        file(text, name)
    for overwrite in (False, True):
        with pytest.raises(DetError, match="not a run folder"):
            train_tiny("kg", tmp_path, overwrite)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_a_second_training_in_one_folder_is_refused(tmp_path):
    with (
        claimed(tmp_path, {"task": "kg", "settings": {}, "data_sha256": ""}, False),
        pytest.raises(DetError, match="another training"),
    ):
        train_tiny("kg", tmp_path, overwrite=True)


def test_a_damaged_start_is_overwritten_and_the_files_follow_the_umask(file, tmp_path):
    file('{"task": "k', "started.json")
    mask = os.umask(0o022)
    train_tiny("kg", tmp_path, overwrite=True)
    os.umask(mask)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o644] * 4


def test_scores_that_diverge_are_an_error(tmp_path):
    with pytest.raises(DetError, match="NaN or infinite"):
        node.train(EXAMPLES / "plots", tmp_path, epochs=1, lr=1e20, progress=False)


def test_faults_of_a_run_are_one_line(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, width in {"a": 16, "b": 32}.items():
        train_tiny("kg", name, width=width, epochs=1)
    Path("b/model.safetensors").replace("a/model.safetensors")
    assert_fails_in_one_line("evaluate a", "another run's", capsys)
    assert_fails_in_one_line("train kg Nations --out c --set width=100000", "'width'", capsys)
    monkeypatch.setattr(torch, "save", lambda *_: Path("absent/file").write_text(""))
    with pytest.raises(DetError, match=r"cannot write .*checkpoint"):
        train_tiny("kg", "d", **EVERY_EPOCH)


def test_data_past_a_limit_is_refused(monkeypatch):
    with pytest.raises(DetError, match="the limit is 3,000,000"):
        load_graph(Data(num_nodes=10**9))
    monkeypatch.setitem(LIMITS, "entities", 20)
    with pytest.raises(DetError, match="30 entities, and the limit is 20"):
        random_kg()


def test_a_large_molecule_gets_a_batch_of_its_own():
    rows = [("C" * (1 + i % 9), float(i), i % 10 == 0) for i in range(100)]
    task = graph.run.new_task(encode_smiles([*rows, ("C" * 300, 1.0, 0)]), TINY)
    shapes = sorted(batch.mask.shape[::-1] for batch in task.batches())
    assert shapes[-1] == (300, 1)
    assert max(shapes[:-1]) <= (9, 15)


def test_a_step_on_many_relations_touches_those_that_it_uses():
    task = kg.run.new_task(random_kg(relations=5000, count=3000), TINY | {"batch_size": 16, "path_length": 2})
    loss_of(task, task.batches()[0]).backward()
    assert len(task.model.det.query_relations.weight.grad.coalesce().values()) <= 16
    assert task.model.det.edge_relations.weight.grad.is_sparse
    assert len(task.model.facts.counts.count) <= 2 * 3000
