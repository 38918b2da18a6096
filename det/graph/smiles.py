"""Turning rows of SMILES into encoded molecules, in parallel and a chunk at a time. This needs RDKit."""

import warnings
from collections.abc import Iterable
from itertools import islice

import numpy as np
from joblib import Parallel, delayed
from rdkit import Chem, rdBase
from torch_geometric.utils.smiles import e_map, from_rdmol

from det.graph.molecules import Molecule, Molecules

Row = tuple[str, float, int]  # SMILES, target, split
_CHUNK = 2000  # rows
_CHANNELS = [
    *(("bond_type", kind) for kind in ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC")),
    *(("stereo", kind) for kind in ("STEREOZ", "STEREOE")),
    ("is_conjugated", True),
]
_COLUMNS = [list(e_map).index(feature) for feature, _ in _CHANNELS]
_VALUES = [e_map[feature].index(value) for feature, value in _CHANNELS]


def encode_smiles(rows: Iterable[Row]) -> Molecules:
    """Atoms get OGB's nine features. A row that RDKit cannot parse is left out, with a warning."""
    rows = iter(rows)
    chunks = iter(lambda: list(islice(rows, _CHUNK)), [])
    parts = Parallel(n_jobs=-1)(delayed(_encode_chunk)(chunk) for chunk in chunks)
    if failed := [smiles for _, failures in parts for smiles in failures]:
        warnings.warn(f"left out {len(failed)} SMILES that RDKit cannot parse, such as '{failed[0]}'", stacklevel=2)
    return Molecules.join([part for part, _ in parts if part is not None])


def parse(smiles: str) -> Chem.Mol | None:
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(smiles)
    return mol if mol is not None and mol.GetNumAtoms() else None


def _encode_chunk(rows: list[Row]) -> tuple[Molecules | None, list[str]]:
    molecules, failed = [], []
    for smiles, target, split in rows:
        if (mol := parse(smiles)) is None:
            failed.append(smiles)
            continue
        graph = from_rdmol(mol)
        bonds = np.equal(graph.edge_attr.numpy()[:, _COLUMNS], _VALUES)
        molecules.append(Molecule(graph.x.numpy(), graph.edge_index.numpy(), bonds, target, split))
    return Molecules.encode(molecules) if molecules else None, failed
