"""Molecules: their encodings, their loaders, and what a prediction may depend on."""

import gzip
import io
import zipfile
from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
import yaml
from conftest import TINY, random_molecule, tiny_task
from torch_geometric.utils import from_smiles

from det import DetError, graph
from det.core.optim import Optimizer
from det.graph.config import GraphConfig
from det.graph.datasets import load_molecules
from det.graph.molecules import APART, FAR, Molecules, Padder, pair_encodings
from det.graph.plus import onward_walks
from det.graph.smiles import encode_smiles
from det.graph.task import GraphTask
from det.paper.recording.graph import extract, scored

CPU = torch.device("cpu")
SMILES = ["C", "[Na+].[Cl-]", "c1ccccc1O", "C/C=C/C#N", "CC(=O)O", "CCN", "O"]
PLUS = {"walks": 4, "bond_layers": 2}
each_model = pytest.mark.parametrize("settings", [{}, PLUS, {"readout": "mean"}, {"structural": False}])


def predict(model, molecules, n):
    return model.eval()(Padder(Molecules.encode(molecules), CPU)(torch.arange(len(molecules)), n))


@pytest.mark.parametrize("seed", range(5))
def test_pair_encodings_against_networkx(seed):
    molecule = random_molecule(9, seed=seed)
    bond = dict(zip(map(tuple, molecule.edge_index.T.tolist()), molecule.bonds, strict=True))
    found, network = pair_encodings(molecule), nx.Graph(list(bond))
    for a, b in np.ndindex(9, 9):
        paths = list(nx.all_shortest_paths(network, a, b))
        shares = np.mean([bond[step] for path in paths for step in pairwise(path)], 0) if a != b else np.zeros(3)
        assert found[a, b, 0] == len(paths[0]) - 1
        assert found[a, b, 1:] == pytest.approx(255 * shares, abs=0.501)


def test_onward_walks_against_listing_them():
    edges = random_molecule(8).edge_index.T.tolist()
    expected, walks = torch.zeros(8, 8, 7), edges
    for step in range(7):
        for walk in walks:
            expected[walk[0], walk[-1], step] += 1
        walks = [[*walk, b] for walk in walks for a, b in edges if a == walk[-1] and b != walk[-2]]
    assert expected.diagonal().any()
    assert onward_walks(expected[None, ..., 0], 7)[0].equal(expected)


def test_a_long_chain_is_far_and_a_salt_is_apart():
    assert encode_smiles([("C" * 30, 0.0, 0)]).pairs[:30, 0].tolist() == [*range(FAR), *[FAR] * 10]
    assert encode_smiles([("[Na+].[Cl-]", 0.0, 0)]).pairs[:, 0].tolist() == [0, APART, APART, 0]


@each_model
def test_renumbering_atoms_leaves_the_prediction_unchanged(settings):
    model, molecule, order = tiny_task("graph", **settings)[0].model, random_molecule(9), torch.randperm(9).numpy()
    renumbered = molecule._replace(atoms=molecule.atoms[order], edge_index=order.argsort()[molecule.edge_index])
    torch.testing.assert_close(predict(model, [renumbered], 9), predict(model, [molecule], 9))


@each_model
def test_padding_and_batch_mates_leave_the_prediction_unchanged(settings):
    model, molecule = tiny_task("graph", **settings)[0].model, random_molecule(5)
    alone = predict(model, [molecule], 5)[0]
    torch.testing.assert_close(predict(model, [molecule], 12)[0], alone)
    torch.testing.assert_close(predict(model, [random_molecule(8, seed=1), molecule, random_molecule(1)], 8)[1], alone)


def test_mae_is_a_mean_over_molecules_and_not_over_batches():
    molecules = [random_molecule(atoms, seed=atoms) for atoms in (7, 3, 5)]
    task = GraphTask(
        Molecules.encode([*molecules, random_molecule(2, split=1)]), GraphConfig.of(TINY | {"batch_size": 2})
    )
    errors = [abs(predict(task.model, [m], 7).item() - m.target) for m in molecules]
    assert torch.sub(*task.outcomes("train")).abs().tolist() == pytest.approx(errors, abs=1e-5)
    assert task.evaluate("train")["mae"] == pytest.approx(sum(errors) / 3, abs=1e-5)


def test_an_epoch_has_every_training_molecule_and_no_other():
    task, molecules = tiny_task("graph", batch_size=5)
    seen = torch.cat([batch.targets for batch in task.batches()])
    assert seen.unique().equal(molecules.targets[molecules.splits == 0].unique())


def test_smiles_that_do_not_parse_are_counted(monkeypatch):
    monkeypatch.setattr("det.graph.smiles._CHUNK", 2)
    with pytest.warns(UserWarning, match="left out 2 SMILES"):
        molecules = encode_smiles((s, float(i), 0) for i, s in enumerate(["CC", "C=C", "C(", "", "C#C"]))
    assert molecules.targets.tolist() == [0, 1, 4]
    assert molecules.pairs[1::4, 1:4].tolist() == (255 * np.eye(3)).tolist()  # single, double, triple


def write_archive(path, members):
    """An archive laid out as OGB's, whose split_dict.pt has the names that NumPy 1 pickles under."""
    path.parent.mkdir(parents=True)
    rows = "".join(f"{i},{s},{i + 0.5 if i < 5 else ''}\n" for i, s in enumerate(SMILES))
    new, old = io.BytesIO(), io.BytesIO()
    torch.save({key: np.array(value) for key, value in members.items()}, new)
    with zipfile.ZipFile(new) as source, zipfile.ZipFile(old, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"numpy._core", b"numpy.core"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{path.stem}/raw/data.csv.gz", gzip.compress(f"idx,smiles,homolumogap\n{rows}".encode()))
        archive.writestr(f"{path.stem}/split_dict.pt", old.getvalue())


@pytest.mark.parametrize(
    ("name", "file", "withheld"),
    [
        ("PCQM4M", "pcqm4m_kddcup2021.zip", {"test": [5, 6]}),
        ("PCQM4Mv2", "pcqm4m-v2.zip", {"test-dev": [6], "test-challenge": [5]}),
    ],
)
def test_an_ogb_archive_is_loaded_cached_and_trained_on(name, file, withheld, tmp_path):
    archive = tmp_path / "data" / name / "raw" / file
    write_archive(archive, {"train": [0, 1, 3], "valid": [4, 2], **withheld})
    molecules = load_molecules(name)
    assert molecules.sizes.tolist() == [1, 2, 7, 5, 4]
    assert molecules.splits.tolist() == [0, 0, 1, 0, 1]
    assert molecules.targets.tolist() == [0.5, 1.5, 2.5, 3.5, 4.5]
    archive.write_bytes(b"the cache is enough now")
    run = graph.train(name, tmp_path / "run", progress=False, **TINY | PLUS)  # on one atom, and on a salt
    assert list(scored(run)["metrics"]) == ["train", "valid"]
    assert [len(entry["attention"][0]) for entry in extract(run)["molecules"].values()] == [7, 4]
    with pytest.raises(DetError, match="no test molecules"):
        run.evaluate("test")


def test_the_sample_keeps_one_spelling_of_each_molecule(tmp_path):
    rows = [f"0,{spelling},{n},train\n" for n in range(1, 21) for spelling in ("O" + "C" * n, "C" * n + "O")]
    (tmp_path / "data/PCQM4Mv2-sample/raw").mkdir(parents=True)
    content = gzip.compress(("idx,smiles,homolumogap,split\n" + "".join(rows)).encode())
    (tmp_path / "data/PCQM4Mv2-sample/raw/data.csv.gz").write_bytes(content)
    assert load_molecules("PCQM4Mv2-sample").splits.bincount().tolist() == [16, 2, 2]


def test_the_full_size_pcqm4m_model_takes_training_steps():
    settings = yaml.safe_load((Path(__file__).parents[1] / "params.yaml").read_bytes())["pcqm4m"]["PCQM4M"]["settings"]
    molecules = encode_smiles((smiles, float(i), int(i == 0)) for i, smiles in enumerate(SMILES))
    task = GraphTask(molecules, GraphConfig.of(settings | {"device": "cpu", "lr": 1e-6, "embedding_lr": 1e-6}))
    assert sum(parameter.numel() for parameter in task.model.parameters()) == pytest.approx(47.1e6, rel=0.02)
    optimizer, before = Optimizer(task.model, task.config, 3, torch.float32), task.evaluate("train")["mae"]
    for step in range(3):
        optimizer.step(task.loss(next(task.batches())), step)
    assert task.evaluate("train")["mae"] < before


def test_atom_features_are_torch_geometrics():
    for smiles in [*SMILES, "C[C@H](N)C(=O)[O-]", "[CH3]"]:
        assert encode_smiles([(smiles, 0.0, 0)]).atoms.tolist() == from_smiles(smiles).x.tolist()
