"""Classes, several targets with missing labels, and the scaffold split."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import TINY
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from sklearn.metrics import roc_auc_score

from det import DetError, graph
from det.graph.reading import scaffold_split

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
    assert run.evaluate("train") == {"roc_auc": pytest.approx(np.mean(each))}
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
    splits = pd.Series(scaffold_split(smiles))
    assert splits.groupby(list(map(MurckoScaffoldSmiles, smiles))).nunique().max() == 1
    assert splits.value_counts().tolist() == [72, 9, 9]
