"""Reading molecules from a user's table of SMILES. This needs RDKit."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import torch
from rdkit import Chem, rdBase
from rdkit.Chem.MolStandardize import rdMolStandardize
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from det.core.data import split_by_keys
from det.errors import DetError, warn
from det.graph.config import GraphConfig
from det.graph.molecules import Molecules
from det.graph.smiles import encode_smiles, parse
from det.graph.targets import target_headings, target_values, warn_of_inexact
from det.io.cells import given_splits
from det.io.layout import Layout
from det.io.limits import LIMITS
from det.io.tables import Chosen, Source, Table, read_table

SMILES = {"smiles": ("smiles", "canonicalsmiles", "isomericsmiles", "smile", "smi")}
ADVICE = "; --columns (columns=) names the column of SMILES"


def read_molecules(source: Source, config: GraphConfig, columns: Chosen = None) -> Molecules:
    """Split 80/10/10, so that no molecule or no scaffold is in two splits, or as a column says."""
    if len(columns.split(",") if isinstance(columns, str) else columns or ()) > 1:
        raise DetError("--columns (columns=) takes one column of SMILES: a row has one molecule, or a mixture as A.B")
    table = read_table(source, Layout(SMILES | {"split": ("split",)}, needed=1, advice=ADVICE), columns)
    if "smiles" not in table.columns:
        raise DetError(f"{table.name} has no column 'smiles'{ADVICE}")
    headings = target_headings(table, config.target)
    values, positives = target_values(table, headings, config.objective)
    targets = [
        f"the target is '{h}'" + (f", with '{positives[h]}' as class 1" if h in positives else "") for h in headings
    ]
    table.tell_origins(*targets, *(f"ignored '{heading}'" for heading in table.others if heading not in headings))
    warn_of_inexact(table, headings)
    if len(empty := values.isnan().all(1).nonzero()):
        warn(f"{table.place(int(empty[0]))}: '{', '.join(headings):.60}' is missing; left out {len(empty)} such rows")
    canonical = {row: smiles for row, smiles in canonical_smiles(table) if values[row].isfinite().any()}
    distinct = len(set(canonical.values()))
    if distinct < 10:
        raise DetError(f"{table.name} has {distinct} distinct molecules with a target; training takes at least 10")

    splits = _splits(table, canonical, config)
    rows = [
        (s, values[row].squeeze().tolist(), split) for (row, s), split in zip(canonical.items(), splits, strict=True)
    ]
    if distinct < len(rows):
        leaked = len({(smiles, number) for smiles, _, number in rows}) - distinct
        warn(f"{table.name}: {len(rows) - distinct} rows repeat a molecule, {leaked} in another split; all are kept")
    molecules = replace(encode_smiles(sorted(rows)), names=headings if len(headings) > 1 else (), positives=positives)
    untaught = molecules.targets[molecules.splits == 0].view(-1, len(headings)).isnan().all(0)
    if untaught.any():
        raise DetError(f"{table.name}: no training molecule has a value of '{headings[untaught.int().argmax()]}'")
    return molecules


def _splits(table: Table, canonical: dict[int, str], config: GraphConfig) -> list[int]:
    given = given_splits(table, torch.tensor([row in canonical for row in range(len(table.others))]))
    if given is None:
        return split_molecules(list(canonical.values()), config.split, config.splits_by)
    if config.split == "scaffold":
        raise DetError(f"{table.name} has a column 'split': drop that, or the setting split=scaffold")
    return given[list(canonical)].tolist()


def split_molecules(smiles: list[str], by: str, seed: int) -> list[int]:
    """A molecule's stereoisomers and salts stay with it or, `by` scaffold, all of its Bemis-Murcko scaffold.

    A group that would fill over half of a held-out split trains.
    """
    keys = [MurckoScaffoldSmiles(skeleton) if by == "scaffold" else skeleton for skeleton in map(_skeleton, smiles)]
    sizes, held_out = Counter(keys), len(keys) // 10
    rare = [row for row, key in enumerate(keys) if sizes[key] <= max(2, held_out / 2)]
    splits = torch.zeros(len(keys), dtype=torch.long)
    if len(rare) < 2 * held_out:  # too few: only the commonest is sure to train
        commonest = max(sorted(sizes), key=sizes.__getitem__)
        rare = [row for row, key in enumerate(keys) if key != commonest]
    splits[rare] = split_by_keys([[keys[row]] for row in rare], min(held_out, len(rare) // 2), seed)
    return splits.tolist()


def _skeleton(smiles: str) -> str:
    """The largest fragment, with no charges, isotopes or stereochemistry, or `smiles` if that is no valid molecule."""
    with rdBase.BlockLogs(), suppress(Chem.MolSanitizeException):
        parent = rdMolStandardize.ChargeParent(Chem.MolFromSmiles(smiles), skipStandardize=True)
        if parse(flat := Chem.MolToSmiles(parent, isomericSmiles=False)):
            return flat
    return smiles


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
