"""Triples files as people save them."""

import pytest
from conftest import TINY, random_triples

from det import DetError, kg
from det.kg.reading import read_triples

TRIPLES = [("nan", "is", "NA"), ("007", "is not", "7"), ("null", "near", "Zürich 東京")]
CLEAN = "".join("\t".join(triple) + "\n" for triple in TRIPLES)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("\n", "\n\n") + "\t\t\n",
        "Head\tRelation\tTail\n" + CLEAN,
        "subject, predicate, object\n" + CLEAN.replace("\t", ", "),
        CLEAN.replace("\t", ";").rstrip(),
        "".join(",".join(f'"{name}"' for name in triple) + "\n" for triple in TRIPLES),
        "source,target,relation\n" + "".join(f"{h},{t},{r}\n" for h, r, t in TRIPLES),
    ],
)
def test_a_saved_file_reads_as_the_clean_one(text, tmp_path):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert read_triples(tmp_path / "t.csv") == TRIPLES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a\tr\tb\nc\td\n", r"t\.csv, line 2: the tail is empty"),
        (b"a,r,b\nc,r,d,e\n", "line 2: expected head"),
        (b"a,r,b\nc,,d\n", "line 2: the relation is empty"),
        (b'a,r,b\n"c,r,d\n', "line 2: badly quoted"),
        (b"a,r,b\n\x81\xff,r,b\n", "not text in UTF-8"),
        ("a,r,b\nc,r,d\n".encode("utf-16-le"), "not text in UTF-8"),
        (b"a,b;c;d,e\n", "semicolons and by its commas"),
        (b"\n", "has no rows"),
    ],
)
def test_a_bad_file_is_named_with_line_and_cause(content, message, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(DetError, match=message):
        read_triples(tmp_path / "t.csv")


@pytest.mark.filterwarnings("ignore:.*also in")
def test_names_stay_distinct_strings_through_save_and_load(tmp_path):
    for split in ("train.txt", "valid.tsv", "test.csv"):
        (tmp_path / split).write_text(CLEAN, encoding="utf-8")
    kg.train(tmp_path, tmp_path / "run", progress=False, **TINY)
    assert kg.load_run(tmp_path / "run").task.graph.entities == ["007", "7", "NA", "Zürich 東京", "nan", "null"]


@pytest.mark.filterwarnings("ignore:.*duplicate")
def test_one_file_is_split_by_the_seed_and_not_by_its_order(tmp_path):
    lines = ["\t".join(triple) + "\n" for triple in random_triples(count=100)]
    (tmp_path / "a.txt").write_text("".join(lines))
    (tmp_path / "b.txt").write_text("".join(lines[::-1] + lines[:5]))
    graph = kg.load_graph(tmp_path / "a.txt", seed=1)
    assert [len(graph.train), len(graph.valid), len(graph.test)] == [80, 10, 10]
    assert len({tuple(row) for split in (graph.train, graph.valid, graph.test) for row in split.tolist()}) == 100
    assert graph.test.equal(kg.load_graph(tmp_path / "b.txt", seed=1).test)
    assert not graph.test.equal(kg.load_graph(tmp_path / "a.txt", seed=2).test)


def test_a_missing_split_is_named(tmp_path):
    (tmp_path / "train.txt").write_text(CLEAN, encoding="utf-8")
    with pytest.raises(DetError, match=r"valid\.txt"):
        kg.load_graph(tmp_path)
