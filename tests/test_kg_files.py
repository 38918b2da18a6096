"""Triples in the forms that other tools leave them in, and splits that do not leak."""

import random

import pandas as pd
import pytest
from conftest import DET, assert_fails_in_one_line, named, random_triples

from det import DetError, kg
from det.cli import main
from det.kg.reading import read_triples

TRIPLES = [(f"person{i}", ("owns", "sold", "rents")[i % 3], f"flat{i * 7 % 20}") for i in range(60)]
QUICK = DET | {"epochs": 1, "progress": False}
pytestmark = pytest.mark.filterwarnings("ignore:.*only in held-out")


@pytest.fixture
def file(tmp_path):
    def write(rows, name="t.tsv", encoding="utf-8"):
        text = rows if isinstance(rows, str) else "".join("\t".join(map(str, row)) + "\n" for row in rows)
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "twin", [lambda h, t: (t, "part of", h), lambda h, t: (h, "contains", t)], ids=["inverse", "synonym"]
)
@pytest.mark.parametrize("share", [1, 0.5])
def test_relations_that_give_each_other_away_share_their_splits(twin, share):
    draw = random.Random(0)
    pairs = [(f"kit{draw.randrange(80)}", f"piece{number}") for number in range(300)]
    rows = [(h, "has part", t) for h, t in pairs] + [twin(h, t) for h, t in pairs[: int(300 * share)]]
    graph = kg.load_graph(pd.DataFrame(rows))
    train, valid, test = ({frozenset(row[::2]) for row in named(graph, split)} for split in ("train", "valid", "test"))
    assert not (train & valid or train & test or valid & test)


def test_unrelated_relations_do_not_share_a_split():
    assert kg.load_graph(pd.DataFrame(random_triples())).ties.tolist() == [0, 1, 2]


@pytest.mark.parametrize("new", [("e1", "a first", "e2"), ("e3", "r9", "new")])
def test_a_row_of_a_rare_or_an_inverse_relation_moves_few(new):
    rows = [*random_triples(), ("e1", "r0", "e2"), ("e1", "r1", "e2")]
    rows = sorted({*rows, *((t, "r9", h) for h, r, t in rows if r == "r2")})
    before, after = (kg.load_graph(pd.DataFrame(each)) for each in (rows, [*rows, new]))
    assert len(named(before, "test") - named(after, "test")) <= 4


def test_a_given_split_is_told_its_share_of_inverses(tmp_path):
    parts = [(f"kit{i}", "has part", f"piece{i}") for i in range(40)]
    inverses = [(t, "part of", h) for h, _, t in parts]
    graph = kg.KnowledgeGraph.from_triples(
        parts + inverses[4:], inverses[:1], [*inverses[1:4], ("kit0", "has part", "piece9")]
    )
    assert kg.evaluate(kg.train(graph, tmp_path, **QUICK))["given_away"] == 0.75


def test_split_seed_holds_the_split_while_the_seed_varies(tmp_path):
    frame = pd.DataFrame(random_triples())
    runs = [kg.train(frame, tmp_path / str(seed), seed=seed, split_seed=5, **QUICK) for seed in (0, 1)]
    assert runs[0].task.graph.test.equal(runs[1].task.graph.test)
    assert runs[0].task.graph.test.equal(kg.load_graph(frame, 5).test)


def test_a_csv_from_excel_on_windows(file):
    with pytest.warns(UserWarning, match="Windows-1252"):
        assert read_triples(file("Zürich;près de;Œuvre €\r\n", encoding="cp1252")) == [("Zürich", "près de", "Œuvre €")]


@pytest.mark.parametrize("name", ["Ã©", "§¶†‡ ÿþ", "Ωж東א😀", "\x7f¬÷"])
def test_utf_8_is_never_taken_for_another_encoding(name, file):
    assert read_triples(file([(name, "r", "b")])) == [(name, "r", "b")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.nt", '<x:a> <x:r> <x:b> .\n<x:a> <x:label> "A, b"@en .\n<x:a> <x:r> <x:c> .\n'),
        ("t.nt", '<x:a>\t<x:r>\t<x:b> .\n<x:a>\t<x:r>\t<x:c>\t.\n<x:a>\t<x:age>\t"3" .\n'),
        ("t.ttl", '@prefix p: <x:> .\np:a p:r p:b, p:c ;\n  p:label "A" .\n'),
    ],
)
def test_rdf(name, text, file):
    with pytest.warns(UserWarning, match="1 triples whose object is a literal"):
        assert read_triples(file(text, name)) == [("x:a", "x:r", "x:b"), ("x:a", "x:r", "x:c")]
    with pytest.raises(DetError, match=r"the ending \.nt or \.ttl"):
        read_triples(file(text))


def test_blank_nodes_get_the_same_names_each_time(file):
    path = file("<x:a> <x:r> [ <x:s> <x:b> ] .", "t.ttl")
    assert read_triples(path) == read_triples(path) != []


@pytest.mark.parametrize(("name", "extra"), [("t.xlsx", "excel"), ("t.parquet", "parquet"), ("t.ttl", "rdf")])
def test_a_damaged_file_and_a_missing_extra_are_one_line(name, extra, file, capsys, monkeypatch):
    assert_fails_in_one_line(f"inspect kg {file('a b', name)}", "cannot be read as", capsys)
    monkeypatch.setattr("det.io.formats.find_spec", lambda _: None)
    assert_fails_in_one_line(f"inspect kg {file('a b', name)}", f"the extra '{extra}'", capsys)


def test_a_workbooks_other_sheets_are_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for sheet in ("facts", "notes"):
            pd.DataFrame([("007", "NA", 7)]).to_excel(book, sheet_name=sheet, header=False, index=False)
    with pytest.warns(UserWarning, match="ignored 'notes'"):
        assert read_triples(tmp_path / "t.xlsx") == [("007", "NA", "7")]


@pytest.mark.parametrize("odd", ['"Weird Al" Yankovic', '"unclosed'])
def test_one_stray_quote_leaves_the_other_names_clean(odd, file):
    assert read_triples(file([('"a"', '"r"', '"b"'), (odd, '"r"', '"b"')])) == [("a", "r", "b"), (odd, "r", "b")]


@pytest.mark.parametrize("values", [(1, -1), ("True", "")])
def test_an_ignored_column_of_two_values_is_named_by_every_command(values, file, tmp_path, capsys):
    path, run = file([(*row, values[n % 2]) for n, row in enumerate(TRIPLES)]), tmp_path / "run"
    for command in (
        f"inspect kg {path}",
        f"train kg {path} --out {run} --epochs 1 --set model=det",
        f"evaluate {run} --file {path}",
        f"score {run} --file {path} --negatives {path}",
        f"update {run} --facts {path} --out {run}2",
    ):
        assert main([*command.split(), "--columns", "1,2,3"]) == 0
        assert "the ignored column 'column 4' holds only" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:.*ignored the columns")
@pytest.mark.parametrize(
    ("header", "order"),
    [
        ((":START_ID", ":END_ID", ":TYPE"), (0, 2, 1)),
        (("who:START_ID(Person)", ":TYPE", ":END_ID(Flat)"), (0, 1, 2)),
        (("subject", "predicate", "object", "relation"), (0, 1, 2, 0)),
        (("head", "relation", "tail", "predicate"), (0, 1, 2, 0)),
    ],
)
def test_other_tools_headers(header, order, file, capsys):
    path = file([header, *([row[place] for place in order] for row in TRIPLES)])
    assert read_triples(path) == TRIPLES
    main(["inspect", "kg", str(path)])
    assert f"the relation is '{header[order.index(1)]}'" in capsys.readouterr().err


@pytest.mark.parametrize("order", [(0, 2, 1), (1, 0, 2)])
def test_another_order_is_suspected_where_heads_and_tails_differ_in_type(order, file):
    with pytest.warns(UserWarning, match="--columns " + ",".join(str(place + 1) for place in order)):
        kg.load_graph(file([[row[place] for place in order] for row in TRIPLES]))


@pytest.mark.parametrize("row", ["P{0} P{1} {2}", "{0} {1} 0.{2}"])
def test_weighted_pairs_are_refused_and_numbers_as_tails_are_not(row, file):
    with pytest.raises(DetError, match="pairs of entities with a weight"):
        kg.load_graph(file("".join(row.format(i % 20, i * 7 % 19, 100 + i) + "\n" for i in range(60))))
    assert kg.load_graph(file([(f"P{i}", "born", 1900 + i % 7) for i in range(60)])).relations == ["born"]


def test_entities_and_relations_that_both_count_from_0_keep_their_own_names(file, tmp_path):
    rows = [(h[1:], r[1:], t[1:]) for h, r, t in random_triples()]
    run = kg.train(file(rows), tmp_path / "run", names=file([(n, f"town {n}") for n in range(30)], "n.tsv"), **QUICK)
    assert not kg.neighbors(run, "town 0")["relation"].str.contains("town").any()
    assert set(kg.evaluate(run, by="relation")["name"]) == {"0", "1", "2"}
