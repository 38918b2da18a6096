"""Reading molecules from a user's table of SMILES. This needs RDKit."""

from collections.abc import Iterator

import torch
from rdkit import Chem

from det.core.data import random_split
from det.core.errors import DetError, warn
from det.graph.molecules import Molecules
from det.io.cells import given_splits, is_number, numbers
from det.io.graph.smiles import encode_smiles, parse
from det.io.tables import Layout, Source, Table, heading_key, read_table

MOST_ATOMS = 500  # other than hydrogen; memory grows with the square
SMILES = {"smiles": ("canonicalsmiles", "isomericsmiles", "smile", "smi")}
_NO_TARGETS = {"id", "index", "name", "no", "cid", "molid", "moleculeid", "compoundid"}


def read_molecules(source: Source, target: str) -> Molecules:
    """Split 80/10/10 by canonical SMILES, so that no molecule is in two splits, unless a column gives the split."""
    table = read_table(source, Layout(SMILES | {"split": ()}, needed=1))
    if "smiles" not in table.columns:
        raise DetError(f"{table.name} has no column 'smiles'")
    heading = _target(table, target)
    values = numbers(table, {heading: table.others[heading]})[:, 0]
    if len(empty := values.isnan().nonzero()):
        warn(f"{table.place(int(empty[0]))}: '{heading}' is missing; left out {len(empty)} such rows")
    canonical = {row: smiles for row, smiles in canonical_smiles(table) if values[row].isfinite()}
    distinct = sorted(set(canonical.values()))
    if len(distinct) < 10:
        raise DetError(f"{table.name} has {len(distinct)} distinct molecules with a target; training takes at least 10")

    given = given_splits(table, torch.tensor([row in canonical for row in range(len(values))]))
    drawn = dict(zip(distinct, random_split(len(distinct), len(distinct) // 10, seed=0).tolist(), strict=True))
    rows = sorted(
        (s, float(values[row]), drawn[s] if given is None else int(given[row])) for row, s in canonical.items()
    )
    if len(distinct) < len(rows):
        leaked = len({(smiles, split) for smiles, _, split in rows}) - len(distinct)
        warn(
            f"{table.name}: {len(rows) - len(distinct)} rows repeat a molecule, {leaked} in another split; all are kept"
        )
    return encode_smiles(rows)


def canonical_smiles(table: Table) -> Iterator[tuple[int, str]]:
    """Each row that RDKit can parse, with its canonical SMILES. The others are reported."""
    failed = []
    for row, smiles in enumerate(table.columns["smiles"]):
        if len(smiles) > 40 * MOST_ATOMS or ((mol := parse(smiles)) and mol.GetNumAtoms() > MOST_ATOMS):
            raise table.error(row, f"this molecule has more than {MOST_ATOMS} atoms, which is the limit")
        if mol:
            yield row, Chem.MolToSmiles(mol)
        else:
            failed.append(row)
    if failed:
        first = table.columns["smiles"][failed[0]]
        warn(f"{table.place(failed[0])}: RDKit cannot read the SMILES '{first:.60}'; left out {len(failed)} such rows")


def _target(table: Table, target: str) -> str:
    """The heading that `target` spells or, for `auto`, the one called target, or else the only column of numbers."""
    by_key = {heading_key(heading): heading for heading in table.others}
    if (key := "target" if target == "auto" else heading_key(target)) in by_key:
        return by_key[key]
    found = [h for key, h in by_key.items() if key not in _NO_TARGETS and any(map(is_number, table.others[h]))]
    if target != "auto" or len(found) != 1:
        choice = ", ".join(f"'{heading}'" for heading in found or table.others) or "none"
        raise DetError(f"{table.name}: choose the column to predict with --set target=NAME; there are {choice}")
    return found[0]
