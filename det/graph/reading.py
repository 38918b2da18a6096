"""Reading molecules from a user's table of SMILES. This needs RDKit."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import torch
from rdkit import Chem
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from det.core.data import random_split
from det.errors import DetError, warn
from det.graph.molecules import Molecules
from det.graph.smiles import encode_smiles, parse
from det.io.cells import given_splits, is_number, numbers
from det.io.limits import LIMITS
from det.io.tables import Chosen, Layout, Source, Table, heading_key, read_table

SMILES = {"smiles": ("smiles", "canonicalsmiles", "isomericsmiles", "smile", "smi")}
ADVICE = "; --columns (columns=) names the column of SMILES"
_NO_TARGETS = {"id", "index", "name", "no", "num", "cid", "molid", "moleculeid", "compoundid"}


def read_molecules(source: Source, target: str, split: str = "random", columns: Chosen = None) -> Molecules:
    """Split 80/10/10 by canonical SMILES or by scaffold, so that neither is in two splits, or as a column says."""
    table = read_table(source, Layout(SMILES | {"split": ("split",)}, needed=1, advice=ADVICE), columns)
    if "smiles" not in table.columns:
        raise DetError(f"{table.name} has no column 'smiles'{ADVICE}")
    headings = _targets(table, target)
    values = numbers(table, table.others[headings])
    if len(empty := values.isnan().all(1).nonzero()):
        warn(f"{table.place(int(empty[0]))}: '{', '.join(headings):.60}' is missing; left out {len(empty)} such rows")
    canonical = {row: smiles for row, smiles in canonical_smiles(table) if values[row].isfinite().any()}
    distinct = sorted(set(canonical.values()))
    if len(distinct) < 10:
        raise DetError(f"{table.name} has {len(distinct)} distinct molecules with a target; training takes at least 10")

    given = given_splits(table, torch.tensor([row in canonical for row in range(len(values))]))
    if given is not None and split == "scaffold":
        raise DetError(f"{table.name} has a column 'split': drop that, or the setting split=scaffold")
    drawn = (
        scaffold_split(distinct)
        if split == "scaffold"
        else random_split(len(distinct), len(distinct) // 10, 0).tolist()
    )
    split_of = dict(zip(distinct, drawn, strict=True))
    rows = [
        (s, values[row].squeeze().tolist(), split_of[s] if given is None else int(given[row]))
        for row, s in canonical.items()
    ]
    if len(distinct) < len(rows):
        leaked = len({(smiles, number) for smiles, _, number in rows}) - len(distinct)
        warn(
            f"{table.name}: {len(rows) - len(distinct)} rows repeat a molecule, {leaked} in another split; all are kept"
        )
    molecules = replace(encode_smiles(sorted(rows)), names=headings if len(headings) > 1 else ())
    for column in molecules.targets[molecules.splits == 0].view(-1, len(headings)).isnan().all(0).nonzero()[:1, 0]:
        raise DetError(f"{table.name}: no training molecule has a value of '{headings[column]}'")
    return molecules


def scaffold_split(smiles: list[str]) -> list[int]:
    """Molecules with one Bemis-Murcko scaffold stay together. The commonest train, so held-out ones are rare."""
    groups = defaultdict(list)
    for number, molecule in enumerate(smiles):
        groups[MurckoScaffoldSmiles(molecule)].append(number)
    shuffled = random.Random(0).sample(list(groups.values()), len(groups))  # or the alphabet would break the ties
    splits, room = [0] * len(smiles), [len(smiles) - 2 * (len(smiles) // 10), len(smiles) // 10, len(smiles)]
    largest = max(shuffled, key=len)
    for group in sorted(shuffled, key=len, reverse=True):
        split = next(split for split in range(3) if room[split] >= len(group) or group is largest)
        room[split] -= len(group)
        for number in group:
            splits[number] = split
    return splits


def canonical_smiles(table: Table) -> Iterator[tuple[int, str]]:
    """Each row that RDKit can parse, with its canonical SMILES. The others are reported."""
    failed, most = [], LIMITS["atoms"]
    for row, smiles in enumerate(table.columns["smiles"]):
        if len(smiles) > 40 * most or ((mol := parse(smiles)) and mol.GetNumAtoms() > most):
            raise table.error(row, f"this molecule has more than {most} atoms, which is the limit")
        if mol and parse(canonical := Chem.MolToSmiles(mol)):
            yield row, canonical
        else:
            failed.append(row)
    if failed:
        first = table.columns["smiles"][failed[0]]
        warn(f"{table.place(failed[0])}: RDKit cannot read the SMILES '{first:.60}'; left out {len(failed)} such rows")


def _targets(table: Table, target: str) -> list[str]:
    """The headings that `target` spells or, for `auto`, the one called target, or else the only column of numbers."""
    by_key = {heading_key(heading): heading for heading in table.others}
    for names in (["target" if target == "auto" else target], target.split(",")):  # a heading may hold a comma
        if (keys := dict.fromkeys(map(heading_key, names))).keys() <= by_key.keys():
            return [by_key[key] for key in keys]
    found = [h for key, h in by_key.items() if key not in _NO_TARGETS and any(map(is_number, table.others[h]))]
    if target != "auto" or len(found) != 1:
        choice = ", ".join(f"'{heading}'" for heading in found or table.others) or "none"
        raise DetError(f"{table.name}: choose the columns to predict with --set target=NAME; there are {choice}")
    return found
