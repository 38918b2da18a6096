"""Classes, several targets with missing labels, and the scaffold split."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import TINY
from rdkit import Chem
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from sklearn.metrics import roc_auc_score

from det import DetError, graph
from det.graph.datasets import load_molecules
from det.graph.reading import split_molecules

TABLE = pd.read_csv(Path(__file__).parents[1] / "examples/molecules.csv")
TABLE = TABLE.assign(
    oxygen=TABLE["smiles"].str.contains("O").astype(int), fatty=(TABLE["logp"] > TABLE["logp"].median()).astype(float)
)
TABLE.loc[::3, "fatty"] = np.nan
QUICK = TINY | {"progress": False, "epochs": 10}


def test_two_classes_get_probabilities_and_scikit_learns_roc_auc(tmp_path):
    graph.train(TABLE, tmp_path, target="oxygen,fatty", **QUICK)
    run = graph.load_run(tmp_path)
    predicted, true = run.task.outcomes("train")
    each = [roc_auc_score(y[~y.isnan()], p[~y.isnan()]) for p, y in zip(predicted.T, true.T, strict=True)]
    assert run.evaluate("train") == pytest.approx(
        {"roc_auc": np.mean(each), "roc_auc/oxygen": each[0], "roc_auc/fatty": each[1]}
    )
    assert min(each) > 0.8
    assert run.task.score(torch.zeros_like(true), true) == 0.5
    found = graph.predict(run, ["CCO", "CCCCCCCC"])
    assert list(found) == ["smiles", "oxygen", "fatty"]
    assert 1 > found["oxygen"][0] > found["oxygen"][1] > 0


def test_a_missing_label_adds_nothing_to_the_loss(tmp_path):
    task = graph.train(TABLE, tmp_path, target="logp,fatty", objective="regression", **QUICK | {"epochs": 1}).task
    batch = task.pad(task.train[:20], 40)
    errors = (task.model(batch) - batch.targets).abs() / task.model.scale
    assert errors.isnan().any()
    torch.testing.assert_close(task.loss(batch), errors.nanmean())


def test_classes_must_be_0_and_1(tmp_path):
    with pytest.raises(DetError, match="other values than 0 and 1"):
        graph.train(TABLE, tmp_path, target="logp", objective="classification", **QUICK)


def test_no_scaffold_is_in_two_splits():
    smiles = [f"{'C' * tail}C1{'C' * ring}{atom}1" for ring in range(1, 11) for atom in "CNO" for tail in range(3)]
    splits = pd.Series(split_molecules(smiles, "scaffold", 0))
    assert splits.groupby(list(map(MurckoScaffoldSmiles, smiles))).nunique().max() == 1
    assert splits.value_counts().tolist() == [72, 9, 9]


@pytest.mark.parametrize("by", ["random", "scaffold"])
def test_a_new_molecule_moves_few_and_only_split_seed_moves_many(by):
    smiles = [f"{'C' * tail}C1{'C' * ring}{atom}1" for ring in range(1, 21) for atom in "CNOS" for tail in range(2)]
    before, after = (pd.Series(split_molecules(each, by, 0)[:160]) for each in (smiles, [*smiles, "c1ccccc1"]))
    assert (before != after).sum() <= 4 < (before != pd.Series(split_molecules(smiles, by, 1))).sum()
    hashes = [
        load_molecules(TABLE[["smiles", "logp"]], **s).stored().sha256() for s in ({}, {"seed": 1}, {"split_seed": 1})
    ]
    assert hashes[0] == hashes[1] != hashes[2]


def test_stereoisomers_and_salts_share_a_split():
    forms = ["N[C@H]({})C(=O)O", "N[C@@H]({})C(=O)O", "NC({})C(=O)[O-].[Na+]"]
    splits = np.array(split_molecules([form.format("C" * n) for n in range(1, 41) for form in forms], "random", 0))
    assert set(splits) == {0, 1, 2}
    assert not np.diff(splits.reshape(40, 3)).any()


@pytest.mark.parametrize("by", ["random", "scaffold"])
def test_an_ion_that_cannot_be_neutralised_gets_a_split(by):
    rings = [f"C1{'C' * size}C1" for size in range(1, 20)]
    assert np.bincount(split_molecules(["[SbH6+3]", *rings], by, 0)).tolist() == [16, 2, 2]


@pytest.mark.parametrize("by", ["random", "scaffold"])
def test_atom_maps_make_no_difference(by):
    def mapped(smiles):
        mol = Chem.MolFromSmiles(smiles)
        for atom, number in zip(mol.GetAtoms(), np.random.default_rng(0).permutation(mol.GetNumAtoms()), strict=True):
            atom.SetAtomMapNum(int(number) + 1)
        return Chem.MolToSmiles(mol, canonical=False)

    plain = pd.DataFrame({"smiles": [f"{'C' * n}[C@H](F)C1{'C' * ring}N1" for n in (1, 2) for ring in range(1, 16)]})
    tables = plain.assign(y=np.arange(30.0)), plain.map(mapped).assign(y=np.arange(30.0))
    assert len({load_molecules(table, split=by).stored().sha256() for table in tables}) == 1


@pytest.mark.parametrize(
    ("no", "yes"), [("inactive", "active"), ("No", "Yes"), ("non-toxic", "toxic"), (-1, 1), (1, 2), (False, True)]
)
def test_two_values_of_any_spelling_are_classes_and_the_output_says_which_is_1(no, yes, caplog):
    table = TABLE[["smiles"]].assign(result=TABLE["oxygen"].map({0: no, 1: yes}))
    with caplog.at_level("INFO", "det"):
        molecules = load_molecules(table)
    assert molecules.targets.equal(load_molecules(TABLE, target="oxygen").targets)
    assert f"the target is 'result', with '{yes}' as class 1" in caplog.text
    with pytest.raises(DetError, match="there are 'result', 'weight'"):
        load_molecules(table.assign(weight=TABLE["logp"]))


def test_two_numbers_stay_numbers_for_a_regression():
    table = TABLE[["smiles"]].assign(dose=5 + 5 * TABLE["oxygen"])
    assert load_molecules(table, objective="regression").targets.unique().tolist() == [5, 10]


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("logp", [0, 1, 2], "only 3 whole numbers"),
        ("Standard Relation", ["'='", "'>'", "'='", "'<='"], "20 values are only bounds"),
        ("qualifier", ["", "~", "", ""], "10 values are only bounds"),
        ("Standard Units", ["nM", "nM", "nM", "ug.mL-1"], "30 in nM, 10 in ug.mL-1"),
    ],
)
def test_values_that_are_not_what_they_seem_are_counted(column, values, message):
    with pytest.warns(UserWarning, match=message):
        load_molecules(TABLE[["smiles", "logp"]].head(40).assign(**{column: np.resize(values, 40)}))


@pytest.mark.parametrize("columns", ["smiles,solvent", [1, 2]])
def test_two_columns_of_smiles_are_refused_as_such(columns):
    with pytest.raises(DetError, match="one column of SMILES"):
        load_molecules(TABLE[["smiles", "logp"]].assign(solvent="O"), columns)


def test_a_target_with_one_class_is_named_and_has_no_score(tmp_path):
    with pytest.warns(UserWarning, match="one class or no value of zero"):
        run = graph.train(TABLE.assign(zero=0), tmp_path, target="oxygen,zero", **QUICK | {"epochs": 1})
        assert list(run.evaluate()) == ["roc_auc", "roc_auc/oxygen"]
