"""The explorer's views against the data, and its widgets as a user drives them."""

import html
from dataclasses import replace
from io import BytesIO

import pandas as pd
import pytest
from conftest import DET, TINY, random_data, random_kg, train_tiny
from rdkit import Chem

from det import DetError, explore, kg, node
from det.explore.molecules import _skeleton
from det.explore.sources import Source, is_called
from det.graph.smiles import encode_smiles
from det.paper.recording.kg import extract
from det.store.records import write_record

LABELS = {"e1": "Nintendo", "e2": "<b>$\\nosuch$", "e3": "twin", "e4": "Twin"}
GRAPH = replace(random_kg(), labels=LABELS)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    run = kg.train(GRAPH, root / "runs/a-kg", progress=False, **DET | {"neighbors": 64, "blocks": 2})
    kept = extract(run)
    del kept["entities"]["e9"]
    write_record(root / "results/cpu/records/Toy.json", "Toy", "cpu", "full", [run.info], extract=kept)
    train_tiny("node", root / "runs/b-node")
    train_tiny("graph", root / "runs/c-graph")
    train_tiny("node", root / "runs/d-baseline", model="gcn")
    return root


def triples(split):
    return {(GRAPH.entities[h], GRAPH.relations[r], GRAPH.entities[t]) for h, r, t in GRAPH.split(split).tolist()}


def test_structural_neighbors_are_the_training_edges_and_semantic_ones_are_not(root):
    table = explore.neighbors(explore.load(root / "runs/a-kg"), "nintendo")
    edges = {(r, t) for h, r, t in triples("train") if h == "e1"} | {("(self)", "e1")}
    edges |= {(f"{r} (inverse)", h) for h, r, t in triples("train") if t == "e1"}
    structural, semantic = (table[table["kind"] == kind] for kind in ("structural", "semantic"))
    assert set(zip(structural["relation"], structural["entity"], strict=True)) == edges
    assert len(semantic) == 4
    assert not set(semantic["entity"]) & set(structural["entity"])
    assert table.groupby("kind")[["attention 1", "attention 2"]].sum().to_numpy() == pytest.approx(1, abs=0.01)


def test_known_answers_are_marked_with_their_split(root):
    source, marks = explore.load(root / "runs/a-kg"), set()
    for tail in GRAPH.entities:
        for row in explore.answers(source, tail, "r0 (inverse)").itertuples():
            assert row.known == "".join(s for s in ("train", "valid", "test") if (row.entity, "r0", tail) in triples(s))
            marks.add(row.known)
    assert marks == {"", "train", "valid", "test"}


def test_the_top_answers_are_those_that_predict_gives(tmp_path):
    run = train_tiny("kg", tmp_path, model="det+", evidence="train")
    head, relation, _ = min(triples("train"))
    ours = explore.answers(explore.load(tmp_path), head, relation)
    expected = kg.predict(run, head=head, relation=relation, known=True)
    assert "train" in ours["known"].tolist()
    assert ours["score"].tolist() == pytest.approx(expected["score"].tolist(), abs=1e-3)


def test_an_extract_agrees_with_its_run_and_says_how_to_get_the_rest(root):
    run, kept = explore.load(root / "runs/a-kg"), explore.load(root / "results/cpu/records/Toy.json")
    pd.testing.assert_frame_equal(explore.neighbors(kept, "e1"), explore.neighbors(run, "e1"))
    for query in (("e9",), ("e1", "another relation")):
        with pytest.raises(DetError, match=r"dvc repro -f profiles/cpu/dvc\.yaml:kg@Toy"):
            explore.answers(kept, *query)


@pytest.mark.parametrize(
    ("query", "message"),
    [(("Nintedno",), "Near matches: Nintendo"), (("TWIN",), "ids e3, e4"), (("e1", "r00"), "Near matches: r0")],
)
def test_an_unknown_or_shared_name_gets_help(root, query, message):
    with pytest.raises(DetError, match=message):
        explore.answers(explore.load(root / "runs/a-kg"), *query)


@pytest.mark.parametrize("switch", ["structural", "semantic"])
def test_an_ablated_model_shows_the_kind_that_it_has(switch, tmp_path):
    train_tiny("kg", tmp_path, **{switch: False})
    source = explore.load(tmp_path)
    titles = [axes.get_title().lower() for axes in explore.attention(source, "e1").axes]
    assert len(titles) == 2
    assert not any(switch in title for title in titles)
    explore.neighborhood(source, "e1").savefig(BytesIO())


def test_a_nodes_neighbors_come_with_their_classes(root):
    source = explore.load(root / "runs/b-node")
    table = explore.node_neighbors(source, 39)
    assert table["class"].tolist() == random_data().y[table["node"].tolist()].tolist()
    assert table.query("kind == 'structural'")["node"].tolist() == [39]  # it has no edges
    counts = explore.node_classes(source, 39).axes[0]
    assert sum(bar.get_height() for bar in counts.patches) == len(table) - 1


@pytest.mark.parametrize("smiles", ["C", "N#CC(=O)c1ccncc1", "CCO.Cl", "C[NH3+].CC(=O)[O-]", "c1cc[nH]c1[N+](=O)[O-]"])
def test_a_molecule_is_drawn_with_its_own_atoms_and_bonds(smiles):
    molecules = encode_smiles([("CC", 0.0, 1), ("CCC", 0.0, 0), (smiles, 0.0, 1)])
    assert Chem.CanonSmiles(Chem.MolToSmiles(_skeleton(molecules, 1))) == Chem.CanonSmiles(smiles)


def shown(ui):
    return "".join(view.value for pane in ui.views.children for view in pane.children if isinstance(view.value, str))


def test_the_widgets_follow_the_model_the_search_the_relation_and_the_answer(root):
    ui = explore.explorer(root)
    titles = ["a-kg: DET (your run)", "b-node: DET (your run)", "c-graph: DET (your run)"]
    assert [title for title, _ in ui.run.options] == [*titles, "Toy: DET (a sample, cpu profile)"]
    ui.text.value, ui.relation.value = "e2", "r2"
    assert "(&lt;b&gt;$\\nosuch$, r2, ?)" in shown(ui)
    ui.answer.index, ui.layer.value = 3, 2
    assert f"Why {html.escape(ui.answer.label)}?" in shown(ui)
    for text in ("Nintedno", "nten"):  # neither is a name, so nothing is drawn in its place
        ui.text.value = text
        assert ("Pick one" in ui.note.value, ui.match.options[0][1], shown(ui)) == (True, "e1", "")
    for index in (1, 2, 3):
        ui.run.index = index
        assert (len(ui.views.children), ui.note.value) == (1, "")
        assert bool(ui.answer.options) == (index == 3)  # nodes and molecules have no answers
    ui.text.value = "e9"
    assert "dvc repro" in ui.note.value


def test_another_model_keeps_the_query_and_a_retrained_one_is_read_again(tmp_path):
    for name in "ab":
        train_tiny("kg", tmp_path / "runs" / name)
    ui = explore.explorer(tmp_path)
    ui.text.value, ui.relation.value = "e7", "r1"
    ui.run.index, ui.other.index = 1, 1
    before = shown(ui)
    assert before.count("(e7, r1, ?)") == 2
    train_tiny("kg", tmp_path / "runs/b", overwrite=True, seed=1)
    ui.text.value = "E7"
    assert before != shown(ui)


def test_the_model_beside_has_the_same_data_and_all_its_layers_can_be_reached(tmp_path):
    train_tiny("kg", tmp_path / "runs/a/seed-0")
    train_tiny("kg", tmp_path / "runs/a/seed-1", blocks=3, neighbors=2)
    train_tiny("node", tmp_path / "runs/b")
    ui = explore.explorer(tmp_path)
    assert [title for title, _ in ui.other.options][1:] == [f"a/seed-{seed}: DET (your run)" for seed in (0, 1)]
    ui.other.index = 2
    ui.layer.value = 3
    assert ("share in layer 1" in shown(ui), "share in layer 3" in shown(ui)) == (True, True)
    texts = [text.get_text() for text in explore.neighborhood(explore.load(ui.other.value.path), "e1").axes[0].texts]
    edges = sum((head, tail).count("e1") for head, _, tail in triples("train"))
    assert f"Structural neighbours\nlayer 1 of 3\nreads itself and 2 of {edges} edges" in texts
    ui.run.index = 2
    assert (ui.other.value, len(ui.views.children)) == (None, 1)


def test_a_model_beside_that_lacks_the_relation_says_so_in_its_own_pane(tmp_path):
    for name, relations in (("a", GRAPH.relations), ("b", ["other", *GRAPH.relations[1:]])):
        kg.train(replace(GRAPH, relations=relations), tmp_path / "runs" / name, progress=False, **DET)
    ui = explore.explorer(tmp_path)
    ui.other.index, ui.relation.value = 2, GRAPH.relations[0]
    assert (shown(ui).count("Top answers"), shown(ui).count("unknown relation"), ui.note.value) == (1, 1, "")


@pytest.mark.parametrize(("text", "name"), [("new york", "new_york.n.01"), ("Zurich", "Zürich")])
def test_a_search_ignores_accents_and_underscores(text, name):
    source = Source("kg", {"1": "york", "2": name}, lambda *_: {})
    assert explore.search(source, text)["name"][0] == name
    assert is_called(source, "2", text)


def test_the_neighbors_of_many_entities_are_one_table(root):
    run, source = kg.load_run(root / "runs/a-kg"), explore.load(root / "runs/a-kg")
    table = explore.neighbors(run, ["e1", "e7"])
    own = table[table["centre"] == "e7"].drop(columns="centre").reset_index(drop=True)
    pd.testing.assert_frame_equal(own, explore.neighbors(source, "e7"))


def test_nodes_go_by_their_names_and_not_by_their_rows(tmp_path):
    nodes = pd.DataFrame({"node": range(1, 11), "label": ["odd", "even"] * 5})
    node.train((nodes, pd.DataFrame({"source": [2], "target": [9]})), tmp_path, progress=False, **TINY)
    source = explore.load(tmp_path)
    assert explore.node_classes(source, "2").get_suptitle().startswith("Node 2, of class even")
    linked = explore.node_neighbors(source, "2").query("kind == 'structural'")
    assert set(zip(linked["node"], linked["class"], strict=True)) == {("2", "even"), ("9", "odd")}


def test_a_model_with_no_attention_shows_its_answers_and_their_paths(tmp_path):
    train_tiny("kg", tmp_path / "runs/a", model="det+inductive", epochs=1)
    assert "<td>path</td>" in shown(explore.explorer(tmp_path))


def test_the_missing_facts_about_an_entity_are_new_and_have_the_probability_that_score_gives(root, tmp_path):
    run = kg.train("Nations", tmp_path / "runs/plus", progress=False, **TINY | {"model": "det+"})
    facts = explore.missing(explore.load(tmp_path / "runs/plus"), "China", top=5)
    assert len(facts) == 5 and (facts[["head", "tail"]] == "china").any(axis=1).all()
    scored = kg.score(run, facts[["head", "relation", "tail"]])
    assert not scored["known"].any()
    assert list(facts["probability"]) == pytest.approx(sorted(scored["probability"], reverse=True), abs=1e-5)
    (pane,) = explore.explorer(tmp_path).views.children
    assert "Likeliest missing facts about" in pane.children[-1].value
    with pytest.raises(DetError, match="reranker"):
        explore.missing(explore.load(root / "runs/a-kg"), "e1")
