"""The view of a molecule, by its number in the validation split."""

import numpy as np
import torch
from matplotlib.figure import Figure
from rdkit import Chem
from rdkit.Chem import rdDepictor
from torch_geometric.utils.smiles import x_map

from det.core.data import split_number
from det.explore.sources import Source
from det.graph.molecules import Molecules, Padder
from det.paper.report import theme

_ZINC = (  # its atom types
    "C O N F [CH] S Cl [O-] [NH+] Br [NH3+] [NH2+] [N+] [N-] [S-] I P [OH+] [NH-] [O+] [S+] [PH] [PH2] [CH2-] [P+] "
    "[SH+] [CH-] [PH+]"
)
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
    """The atoms and bonds of a validation molecule, laid out in the plane."""
    chosen = (molecules.splits == split_number("valid")).nonzero()[number]
    batch = Padder(molecules, torch.device("cpu"))(chosen, int(molecules.sizes[chosen]))
    atoms, pairs, mol = batch.atoms[0], batch.pairs[0], Chem.RWMol()
    for features in atoms.tolist():
        mol.AddAtom(_atom(features))
    for a, b in (pairs[..., 0] == 1).triu().nonzero().tolist():
        mol.AddBond(a, b, _BONDS[int(pairs[a, b, 1:5].argmax())])
    mol.UpdatePropertyCache(strict=False)
    rdDepictor.Compute2DCoords(mol)
    return mol


def _atom(features: list[int]) -> Chem.Atom:
    """ZINC has one feature. From SMILES, they are those of torch_geometric's `x_map`."""
    if len(features) == 1:
        return Chem.AtomFromSmiles(_ZINC.split()[features[0]])
    pairs = zip(x_map.items(), features, strict=False)
    values = {key: known[number] for (key, known), number in pairs if number < len(known)}
    atom = Chem.Atom(values["atomic_num"])
    atom.SetFormalCharge(values.get("formal_charge", 0))
    atom.SetNumExplicitHs(values.get("num_hs", 0))
    atom.SetIsAromatic(values.get("is_aromatic", False))
    return atom
