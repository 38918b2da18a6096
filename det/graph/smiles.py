"""Turning rows of SMILES into encoded molecules, in parallel and a chunk at a time. This needs RDKit."""

import re
from collections.abc import Iterable
from itertools import chain, islice

import numpy as np
from joblib import Parallel, delayed
from rdkit import Chem, rdBase
from torch_geometric.utils.smiles import x_map

from det.errors import warn
from det.graph.molecules import Molecule, Molecules

Row = tuple[str, float | list[float], int]  # SMILES, target, split
_CHUNK = 2000  # rows
_KINDS = "SINGLE", "DOUBLE", "TRIPLE", "AROMATIC", "STEREOZ", "STEREOE"
_CHANNELS = len(_KINDS) + 1  # the last is for conjugated bonds


def encode_smiles(rows: Iterable[Row]) -> Molecules:
    """Atoms get OGB's nine features. A row that RDKit cannot parse is left out, with a warning."""
    rows = iter(rows)
    chunks = iter(lambda: list(islice(rows, _CHUNK)), [])
    first = list(islice(chunks, 4))
    jobs = -1 if len(first) == 4 else 1  # starting workers takes longer than a few chunks do
    parts = Parallel(jobs)(delayed(_encode_chunk)(chunk) for chunk in chain(first, chunks))
    if failed := [smiles for _, failures in parts for smiles in failures]:
        warn(f"left out {len(failed)} SMILES that RDKit cannot parse, such as '{failed[0]}'")
    return Molecules.join([part for part, _ in parts if part is not None])


def parse(smiles: str) -> Chem.Mol | None:
    if not re.fullmatch(r"[!-~]+( \|.*\|)?", smiles):  # RDKit would read up to a space or an accent, and stop there
        return None
    with rdBase.BlockLogs():
        # Atom maps only number a reaction's atoms, but would sway the canonical form and the stereocentres.
        mol = Chem.MolFromSmiles(re.sub(r":\d+\]", "]", smiles))
    return mol if mol is not None and mol.GetNumAtoms() else None


def _encode_chunk(rows: list[Row]) -> tuple[Molecules | None, list[str]]:
    molecules, failed = [], []
    for smiles, target, split in rows:
        if (mol := parse(smiles)) is None:
            failed.append(smiles)
            continue
        atoms = np.array([_atom_features(atom) for atom in mol.GetAtoms()])
        bonds = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), *_bond_kinds(bond)) for bond in mol.GetBonds()]
        table = np.array(bonds + [(b, a, *kinds) for a, b, *kinds in bonds], dtype=int).reshape(-1, 2 + _CHANNELS)
        molecules.append(Molecule(atoms, table[:, :2].T, table[:, 2:] > 0, target, split))
    return Molecules.encode(molecules) if molecules else None, failed


def _atom_features(atom: Chem.Atom) -> list[int]:
    """Numbered as by torch_geometric's `from_rdmol`, which fails on rare values. Here those share one number."""
    values = (
        atom.GetAtomicNum(),
        str(atom.GetChiralTag()),
        atom.GetTotalDegree(),
        atom.GetFormalCharge(),
        atom.GetTotalNumHs(),
        atom.GetNumRadicalElectrons(),
        str(atom.GetHybridization()),
        atom.GetIsAromatic(),
        atom.IsInRing(),
    )
    return [known.index(v) if v in known else len(known) for v, known in zip(values, x_map.values(), strict=True)]


def _bond_kinds(bond: Chem.Bond) -> list[bool]:
    kinds = {str(bond.GetBondType()), str(bond.GetStereo())}
    return [*(kind in kinds for kind in _KINDS), bond.GetIsConjugated()]
