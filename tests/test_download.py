"""Downloads, from a server on the loopback interface."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import TINY
from torch_geometric.datasets import ZINC, Amazon, Planetoid

from det import DetError, kg
from det.graph.datasets import load_molecules
from det.io.download import download
from det.kg import datasets
from det.kg.shipped import ship
from det.node.datasets import load_graph

IDS, SYNSETS = b"01\t_hypernym\t02\n", b"dog.n.01\t_hypernym\tcanine.n.02\n"
TEXTS = b"01\tdog, a pet, mostly\n02\tcanine\n"
pytestmark = pytest.mark.filterwarnings("ignore:.*also in")


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The folder that every benchmark's address now points to. It holds a WN18RR of one triple."""
    folder = tmp_path / "site"
    for part, content in (("original", IDS), ("text", SYNSETS)):
        (folder / "WN18RR" / part).mkdir(parents=True)
        for split in ("train", "valid", "test"):
            (folder / "WN18RR" / part / f"{split}.txt").write_bytes(content)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(datasets, "HOST", url)
    monkeypatch.setattr(datasets, "_LABELS", ".")
    monkeypatch.setattr("det.graph.datasets.OGB", url)
    for loader in (Planetoid, Amazon, ZINC):
        monkeypatch.setattr(loader, "url", url + "/absent/x")
    monkeypatch.setattr(ZINC, "split_url", url + "/absent/{}")
    files = datasets.FILES.copy()
    for split in ("train", "valid", "test"):
        files.loc[f"WN18RR/raw/{split}.txt"] = f"WN18RR/original/{split}.txt", hashlib.sha256(IDS).hexdigest()
    (folder / "texts").write_bytes(TEXTS)
    files.loc["WN18RR/raw/entity2text.txt"] = "texts", hashlib.sha256(TEXTS).hexdigest()
    monkeypatch.setattr(datasets, "FILES", files)
    yield folder
    server.shutdown()
    server.server_close()


def test_a_benchmark_is_downloaded_once_with_its_names(site):
    assert datasets.load_graph("wn18rr").labels == {"01": "dog.n.01", "02": "canine.n.02"}
    (site / "WN18RR").rename(site / "gone")
    assert datasets.load_graph("WN18RR").labels["01"] == "dog.n.01"


def test_texts_are_downloaded_only_when_asked_for(site, tmp_path):
    assert not datasets.load_graph("WN18RR").texts
    assert not (tmp_path / "data/WN18RR/raw/entity2text.txt").exists()
    assert datasets.load_graph("WN18RR", texts=True).texts == {"01": ("dog", "a pet, mostly"), "02": ("canine", "")}


def test_a_wrong_checksum_leaves_no_file(site, tmp_path):
    (site / "WN18RR/original/train.txt").write_bytes(IDS[:-3])
    with pytest.raises(DetError, match="SHA-256"):
        datasets.load_graph("WN18RR")
    assert not list((tmp_path / "data/WN18RR/raw").iterdir())


def test_an_edited_file_is_refused_and_kept(site, tmp_path):
    datasets.load_graph("WN18RR")
    (tmp_path / "data/WN18RR/raw/test.txt").write_bytes(SYNSETS)
    with pytest.raises(DetError, match=r"test\.txt fails its SHA-256"):
        datasets.load_graph("WN18RR")
    assert (tmp_path / "data/WN18RR/raw/test.txt").read_bytes() == SYNSETS


@pytest.mark.parametrize(
    ("load", "name", "file"),
    [
        (datasets.load_graph, "FB15k-237", "train.txt"),
        (load_graph, "Cora", "ind.cora.x"),
        (load_graph, "Photo", "amazon_electronics_photo.npz"),
        (load_molecules, "ZINC", "molecules.zip"),
        (load_molecules, "PCQM4M", "pcqm4m_kddcup2021.zip"),
    ],
)
def test_with_no_data_one_line_says_which_file_to_put_where(site, tmp_path, load, name, file):
    with pytest.raises(DetError, match="cannot download") as error:
        load(name)
    assert str(tmp_path / "data" / name / "raw") in str(error.value)
    assert file in str(error.value)
    assert "\n" not in str(error.value)


def test_a_pickle_is_checked_before_it_is_opened(site, tmp_path):
    (site / "absent/x").mkdir(parents=True)
    (site / "absent/x/ind.cora.x").write_bytes(b"not the published file")
    with pytest.raises(DetError, match=r"ind\.cora\.x fails its SHA-256"):
        load_graph("Cora")
    assert not list((tmp_path / "data/Cora/raw").iterdir())


def test_a_download_that_breaks_off_is_not_kept(site, tmp_path, monkeypatch):
    monkeypatch.setattr(SimpleHTTPRequestHandler, "copyfile", lambda _, source, out: out.write(source.read(3)))
    with pytest.raises(DetError, match=r"cannot download.*IncompleteRead"):
        download(f"{datasets.HOST}/texts", tmp_path / "texts")
    assert not (tmp_path / "texts").exists()


def test_a_damaged_archive_is_named_and_files_placed_by_hand_stay(site, tmp_path):
    raw = tmp_path / "data/ZINC/raw"
    raw.mkdir(parents=True)
    for name in ("molecules.zip", "train.pickle", "notes.txt"):
        (raw / name).write_bytes(b"PK")
    with pytest.raises(DetError, match=r"molecules\.zip is damaged"):
        load_molecules("ZINC")
    assert len(list(raw.iterdir())) == 3


def test_a_shipped_model_downloads_its_benchmark_on_first_use(site, tmp_path, monkeypatch):
    ship(
        kg.train("WN18RR", tmp_path / "run", progress=False, **TINY), "WN18RR", tmp_path / "WN18RR"
    )  # the benchmark's own name
    shutil.rmtree(tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    found = kg.predict(kg.load_run("WN18RR"), head="dog.n.01", relation="_hypernym", known=True)
    assert set(found["name"]) == {"dog.n.01", "canine.n.02"}
    assert (tmp_path / "data/WN18RR/raw/train.txt").read_bytes() == IDS
