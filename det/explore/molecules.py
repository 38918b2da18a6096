"""The view of a molecule, by its number in the validation split."""

import numpy as np
import torch
from matplotlib.figure import Figure
from rdkit import Chem
from rdkit.Chem import rdDepictor

from det.core.data import split_number
from det.explore.sources import Source
from det.graph.molecules import Molecules, Padder
from det.paper.report import theme

# The element of each of ZINC's atom types, which also tell charges and hydrogens apart.
_ZINC = "C O N F C S Cl O N Br N N N N S I P O N O S P P C P S C P"
_BONDS = {0: Chem.BondType.SINGLE, 1: Chem.BondType.DOUBLE, 2: Chem.BondType.TRIPLE, 3: Chem.BondType.AROMATIC}
# The offsets of the lines that draw a bond of each order.
_STROKES: dict[float, list[float]] = {1.0: [0], 1.5: [0, 0.18], 2.0: [-0.09, 0.09], 3.0: [-0.16, 0, 0.16]}


def molecule_attention(source: Source, molecule: int | str) -> Figure:
    """The attention that each atom gets in each layer, on a drawing. An extract takes the atoms from its dataset."""
    number, described = source.look_up("graph", molecule)
    assert source.molecules is not None
    mol = _skeleton(source.molecules(), int(number))
    xy = mol.GetConformer().GetPositions()[:, :2]
    figure, panels = theme.panels([f"Layer {n}: {kind}" for n, kind in enumerate(described["layers"], 1)], height=2.4)
    for axes, weights in zip(panels.values(), described["attention"], strict=True):
        for bond in mol.GetBonds():
            ends = xy[[bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()]]
            across = (ends[1] - ends[0])[::-1] * [1, -1] / 1.5
            for offset in _STROKES[bond.GetBondTypeAsDouble()]:
                axes.plot(*(ends + offset * across).T, color=theme.GREY, linewidth=0.8, zorder=1)
        dots = axes.scatter(xy[:, 0], xy[:, 1], s=90, c=np.multiply(weights, len(xy)), cmap="Oranges", vmin=0, vmax=3)
        for atom, (x, y) in zip(mol.GetAtoms(), xy, strict=True):
            axes.text(x, y, "" if atom.GetSymbol() == "C" else atom.GetSymbol(), ha="center", va="center", fontsize=8)
        axes.set_aspect("equal", "datalim")
        axes.set_axis_off()
    figure.colorbar(dots, ax=figure.axes, label="Attention, in even shares", extend="max", shrink=0.8)
    target = source.target or described.get("property", "target")
    title = f"Molecule {number}, {Chem.MolToSmiles(mol):.70}\n"
    title += f"{target} {described['target']:.3f}, predicted {described['predicted']:.3f}"
    figure.suptitle(theme.plain(title), fontsize=10)
    return figure


def _skeleton(molecules: Molecules, number: int) -> Chem.Mol:
    """The elements and bonds of a validation molecule, laid out in the plane."""
    chosen = (molecules.splits == split_number("valid")).nonzero()[number]
    batch = Padder(molecules, torch.device("cpu"))(chosen, int(molecules.sizes[chosen]))
    atoms, pairs, mol = batch.atoms[0], batch.pairs[0], Chem.RWMol()
    for kind in atoms[:, 0].tolist():  # ZINC has this one feature; from SMILES, the first is the atomic number
        mol.AddAtom(Chem.Atom(_ZINC.split()[kind] if atoms.size(1) == 1 else kind))
    for a, b in (pairs[..., 0] == 1).triu().nonzero().tolist():
        mol.AddBond(a, b, _BONDS[int(pairs[a, b, 1:5].argmax())])
    mol.UpdatePropertyCache(strict=False)
    rdDepictor.Compute2DCoords(mol)
    return mol
