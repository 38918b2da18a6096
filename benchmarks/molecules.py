"""DET with its default settings on three MoleculeNet tables, beside a random forest on Morgan fingerprints."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from time import perf_counter

import numpy as np
import torch
from rdkit import Chem
from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from benchmarks.measuring import Row, log
from det import graph
from det.core.data import SPLITS
from det.graph.reading import SMILES, canonical_smiles
from det.graph.task import GraphTask
from det.io.download import data_folder
from det.io.layout import Layout
from det.io.tables import read_table

ASSAYS = "NR-AR,NR-AR-LBD,NR-AhR,NR-Aromatase,NR-ER,NR-ER-LBD,NR-PPAR-gamma,SR-ARE,SR-ATAD5,SR-HSE,SR-MMP,SR-p53"
TABLES = {  # each with the split that MoleculeNet advises
    "ESOL": ("delaney-processed.csv", {"target": "measured log solubility in mols per litre"}),
    "BBBP": ("BBBP.csv", {"target": "p_np", "split": "scaffold"}),
    "Tox21": ("tox21.csv", {"target": ASSAYS}),
}
SEEDS = 0, 1, 2


def against_forest(scratch: Path) -> Iterator[Row]:
    for name, (file, settings) in TABLES.items():
        path = data_folder() / name / "raw" / file
        runs = [graph.train(path, scratch / f"{name}-{seed}", seed=seed, **settings) for seed in SEEDS]
        task, features = runs[0].task, _fingerprints(path)
        scores = {"ours": [{split: run.evaluate(split)[task.metric] for split in SPLITS[1:]} for run in runs]}
        started = perf_counter()
        scores["forest"] = [_forest(task, features, seed) for seed in SEEDS]
        log(f"{name}: {scores}")
        taken = fmean(sum(run.info["seconds"].values()) for run in runs), (perf_counter() - started) / len(SEEDS)
        yield Row(f"{name}-vs-forest-time", *taken, taken[0] / taken[1], "s")
        ours, forest = (fmean(each["test"] for each in side) for side in scores.values())
        yield Row(f"{name}-vs-forest", ours, forest, ours / forest, task.metric)


def _fingerprints(path: Path) -> np.ndarray:
    """Of radius 2 and 2,048 bits, in the order of a dataset's molecules: that of their canonical SMILES."""
    smiles = sorted(canonical for _, canonical in canonical_smiles(read_table(path, Layout(SMILES, needed=1))))
    morgan = GetMorganGenerator(radius=2, fpSize=2048)
    return np.stack([morgan.GetFingerprintAsNumPy(Chem.MolFromSmiles(each)) for each in smiles])


def _forest(task: GraphTask, features: np.ndarray, seed: int) -> dict[str, float]:
    """One forest of 100 trees for each target, on the training molecules that have it."""
    targets, classes = task.molecules.targets.view(len(features), -1), task.metric == "roc_auc"
    predictions = torch.empty_like(targets)
    for column, target in enumerate(targets.T):
        known = task.train[target[task.train].isfinite()]
        if classes:
            forest = RandomForestClassifier(random_state=seed).fit(features[known], target[known])
            predictions[:, column] = torch.tensor(forest.predict_proba(features)[:, 1])
        else:
            forest = RandomForestRegressor(max_features=1 / 3, random_state=seed).fit(features[known], target[known])
            predictions[:, column] = torch.tensor(forest.predict(features))
    return {split: task.score(predictions[task.members(split)], targets[task.members(split)]) for split in SPLITS[1:]}
