"""Tables as people save them, for each reader."""

import csv
import gzip
import io
import random
import re
import unicodedata
from pathlib import Path

import pandas as pd
import pytest
import torch

from det import DetError, kg
from det.graph.datasets import load_molecules
from det.io.cells import numbers
from det.io.delimited import parse
from det.io.layout import Layout
from det.io.limits import LIMITS
from det.io.spreadsheets import spreadsheet_csv
from det.io.tables import read_table
from det.node.datasets import load_graph

EXAMPLES = Path(__file__).parents[1] / "examples"
READERS = {
    "elements.csv": kg.load_graph,
    "plots/nodes.csv": lambda source: load_graph((source, EXAMPLES / "plots/edges.csv")),
    "plots/edges.csv": lambda source: load_graph((EXAMPLES / "plots/nodes.csv", source)),
    "molecules.csv": load_molecules,
}


def header(change):
    return lambda text: change(text[: text.index("\n")]) + text[text.index("\n") :]


SAVINGS = {
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "header in capitals": header(lambda line: " " + line.upper().replace(",", " , ")),
    "title": lambda text: "Export of March,,\n\nsep=,\n" + text,
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,\n\n"),
    "trailing delimiters": lambda text: text.replace("\n", ",,\n"),
    "all quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "saved index": lambda text: "".join(f"{i or ''},{line}\n" for i, line in enumerate(text.splitlines())),
}


@pytest.mark.filterwarnings("ignore:.*(title|no heading)")
@pytest.mark.parametrize("name", READERS)
def test_every_saving_gives_the_clean_files_data(name, tmp_path):
    read, text = READERS[name], (EXAMPLES / name).read_text()
    clean = read(EXAMPLES / name).stored().sha256()
    for saving, change in SAVINGS.items():
        (tmp_path / "t.csv").write_bytes(change(text).encode())
        assert read(tmp_path / "t.csv").stored().sha256() == clean, saving
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert read(tmp_path / "t.csv.gz").stored().sha256() == clean
    frame = pd.read_csv(EXAMPLES / name)
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.set_index(frame.columns[0]).to_parquet(tmp_path / "indexed.parquet")
    frame.to_csv(tmp_path / "unicode.txt", sep="\t", index=False, encoding="utf-16", lineterminator="\r\n")
    for source in (frame, *(tmp_path / file for file in ("t.xlsx", "t.parquet", "indexed.parquet", "unicode.txt"))):
        assert read(source).stored().sha256() == clean


@pytest.mark.parametrize("seed", range(30))
def test_whatever_the_csv_module_writes_is_read_back(seed, tmp_path):
    draw, pieces = random.Random(seed), [*"aZ7,;\t\"'=<$\\é東א😀 ", "nan", "NA", "007"]
    rows = [[f"{''.join(draw.choices(pieces, k=3)).strip()}." for _ in range(3)] for _ in range(8)]
    rows = [[re.sub("^'+(?=[=\t])", "", cell).strip() for cell in row] for row in rows]  # those guard a formula
    text = io.StringIO()
    form = {"delimiter": draw.choice("\t;,"), "lineterminator": draw.choice(["\n", "\r\n"])}
    csv.writer(text, quoting=draw.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]), **form).writerows([list("abc"), *rows])
    saved = unicodedata.normalize(draw.choice(["NFC", "NFD"]), text.getvalue())
    (tmp_path / "t").write_bytes(saved.encode(draw.choice(["utf-8", "utf-8-sig"])))
    columns = read_table(tmp_path / "t", Layout({c: [c] for c in "abc"}, 3)).columns
    assert [list(row) for row in zip(*columns.values(), strict=True)] == rows


def read_numbers(cells):
    table = read_table(pd.DataFrame({"x": cells}), Layout({"x": ["x"]}, 1))
    return numbers(table, pd.DataFrame(table.columns))[:, 0].tolist()


@pytest.mark.parametrize("seed", range(10))
def test_numbers_are_read_back_in_either_convention(seed):
    draw = random.Random(seed)
    values = [round(draw.uniform(-1, 1) * 10 ** draw.randrange(8), 2) for _ in range(20)]
    cells = [format(value, draw.choice([",.2f", ".2f", ".12e"])) for value in values]
    assert read_numbers(cells) == read_numbers([c.translate(str.maketrans(",.", ".,")) for c in cells]) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["5", "1,234"], "row 1: '1,234' in column 'x' may have a decimal or a thousands comma"),
        (["0.5", "0.7", "0,5"], "row 2: .* another decimal mark"),
        *((["1", cell], "row 1: .* not a number") for cell in ("inf", "1e99", "5%", "1_0", "1.2.3", "-", ".", "e5")),
    ],
)
def test_a_doubtful_number_is_refused(cells, message):
    with pytest.raises(DetError, match=message):
        read_numbers(cells)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("elements.csv", lambda text: "a,b,c\n" + text, "line 2: this looks like the header"),
        ("elements.csv", lambda text: text + text, "the header comes again"),
        ("elements.csv", lambda text: text + "x" * 2001, "over 2,000 characters"),
        ("plots/edges.csv", lambda text: text + "plot 1,plot 999\n", r"'plot 999' is not among the nodes \(1 edges"),
        (
            "plots/nodes.csv",
            lambda text: text + "plot 1,marsh,1,1,1\n",
            "line 122: the node 'plot 1' has a row already",
        ),
        ("plots/nodes.csv", lambda text: text + "new,marsh,1,,1\n", "line 122: the feature 'ph' is missing"),
        (
            "plots/nodes.csv",
            lambda text: text + "Total,,900,700,8000\n",
            "line 122: 'Total' looks like a row of totals",
        ),
        ("plots/nodes.csv", lambda text: text + "new,marsh,1,6,5,1\n", "line 122: expected node, label"),
        ("plots/nodes.csv", header(lambda line: line.replace("ph", "Altitude")), "two columns named"),
        ("plots/nodes.csv", header(lambda line: line.replace("label", "kind")), "needs a header"),
        ("molecules.csv", lambda text: text + "C" * 501 + ",1\n", "more than 500 atoms"),
        ("molecules.csv", lambda text: text.replace("\n", ",7\n"), "--set target=NAME; there are 'logp', '7'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(name, change, message, tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "characters", 2000)
    (tmp_path / "t.csv").write_text(change((EXAMPLES / name).read_text()))
    with pytest.raises(DetError, match=rf"t\.csv.*{message}"):
        READERS[name](tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("name", "more", "message"),
    [
        ("elements.csv", "helium,follows,hydrogen\n" * 2, "left out 2 duplicate triples"),
        ("plots/edges.csv", "plot 1,plot 1\n", "left out 1 self-loops and 0 edges"),
        ("molecules.csv", "C1CC,1\nCC O,1\n", "cannot read the SMILES 'C1CC'; left out 2 such rows"),
        ("molecules.csv", "CCCCCCCCC,\nCCCCCCCCCC,NA\n", "'logp' is missing; left out 2 such rows"),
    ],
)
def test_what_is_left_out_is_counted(name, more, message, tmp_path):
    (tmp_path / "t.csv").write_text((EXAMPLES / name).read_text() + more)
    with pytest.warns(UserWarning, match=message):
        read = READERS[name](tmp_path / "t.csv")
    assert read.stored().sha256() == READERS[name](EXAMPLES / name).stored().sha256()


def test_held_out_triples_that_are_in_training_are_counted(tmp_path):
    for split, text in {"train": "a,r,b\nb,r,c\n", "valid": "a,r,c\n", "test": "b,r,c\nc,r,a\n"}.items():
        (tmp_path / f"{split}.csv").write_text(text)
    with pytest.warns(UserWarning, match=r"test\.csv: 1 triples are also in train"):
        kg.load_graph(tmp_path)


def test_an_unknown_header_is_pointed_out(tmp_path):
    (tmp_path / "t.csv").write_text(
        (EXAMPLES / "elements.csv").read_text().replace("head,relation,tail", "Kopf,Art,Ende")
    )
    with pytest.warns(UserWarning, match="line 1 was read as a triple"):
        kg.load_graph(tmp_path / "t.csv")


def test_two_spellings_of_a_label_are_pointed_out(tmp_path):
    (tmp_path / "t.csv").write_text((EXAMPLES / "plots/nodes.csv").read_text() + "new,Marsh,1,6,5\n")
    with pytest.warns(UserWarning, match="line 122: 'Marsh' and 'marsh' were read as two classes"):
        READERS["plots/nodes.csv"](tmp_path / "t.csv")


def test_the_order_of_feature_columns_does_not_matter():
    nodes, read = pd.read_csv(EXAMPLES / "plots/nodes.csv"), READERS["plots/nodes.csv"]
    assert read(nodes.iloc[:, ::-1]).stored().sha256() == read(nodes).stored().sha256()


def test_two_spellings_of_a_molecule_share_a_split():
    table = pd.DataFrame({"smiles": [s for n in range(1, 21) for s in ("C" * n + "O", "O" + "C" * n)], "y": range(40)})
    with pytest.warns(UserWarning, match="20 rows repeat a molecule, 0 in another split"):
        molecules = load_molecules(table)
    assert molecules.splits[molecules.targets.argsort()].view(20, 2).diff().count_nonzero() == 0


def test_a_given_split_is_kept_and_a_features_unit_does_not_matter():
    nodes = pd.read_csv(EXAMPLES / "plots/nodes.csv").assign(Split=["Train", "train", "val", "TEST"] * 30)
    graph, in_feet = (READERS["plots/nodes.csv"](nodes.assign(altitude=nodes["altitude"] * k)) for k in (1, 3.28))
    assert graph.splits.tolist() == [-1 if i % 10 == 9 else (0, 0, 1, 2)[i % 4] for i in range(120)]
    torch.testing.assert_close(graph.values, in_feet.values)


def test_reversed_rows_and_a_new_node_keep_the_split():
    def splits(nodes):
        graph = READERS["plots/nodes.csv"](nodes)
        return pd.Series(graph.splits, graph.nodes).sort_index()

    nodes = pd.read_csv(EXAMPLES / "plots/nodes.csv")
    assert splits(nodes[::-1]).equals(splits(nodes))
    assert (splits(pd.concat([nodes, nodes.head(1).assign(node="new")])).drop("new") != splits(nodes)).sum() <= 3


@pytest.mark.parametrize("label", ["unknown", "Unlabelled"])
def test_a_label_that_means_none_is_pointed_out(label):
    with pytest.warns(UserWarning, match=f"'{label}' was read as a class"):
        READERS["plots/nodes.csv"](pd.read_csv(EXAMPLES / "plots/nodes.csv").fillna({"label": label}))


@pytest.mark.parametrize("name", ["=1+1", "@x", "'@x", "''-a", "-1.5e-3", "'quoted'", "+"])
def test_our_own_output_reads_back(name, tmp_path):
    (tmp_path / "t.csv").write_text(text := spreadsheet_csv(pd.DataFrame({"x": [name]})))
    assert read_table(tmp_path / "t.csv", Layout({"x": ["x"]}, 1)).columns["x"] == [name]
    assert ("'" + name in text) == (name in ("=1+1", "@x", "'@x", "''-a"))


def test_commas_inside_a_cell_make_no_columns():
    text = 'a,b\n1,"' + "," * 1000 + '"\n2,x\n'
    assert parse("t", text, Layout({"a": ["a"]}, 1))[1].shape[1] == 2
