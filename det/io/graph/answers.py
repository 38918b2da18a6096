"""Predictions for new molecules."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import torch

from det.core.errors import DetError
from det.core.runs import Run
from det.graph.molecules import Padder
from det.graph.task import GraphTask
from det.io.graph.datasets import require_rdkit
from det.io.tables import Layout, Source, read_table


def predict(run: Run[GraphTask], smiles: Source | Sequence[str]) -> pd.DataFrame:
    """Each row's `smiles` and its `prediction`, in the target's units and the input's order.

    `smiles` is a list of them, a file or a DataFrame. One that RDKit cannot parse is reported, and gets NaN.
    """
    require_rdkit()
    from det.io.graph.reading import SMILES, canonical_smiles
    from det.io.graph.smiles import encode_smiles

    task = run.task
    if task.molecules.atoms.size(1) == 1:
        raise DetError("this run was trained on ZINC's own atom types, so it cannot take SMILES")
    source = smiles if isinstance(smiles, str | Path | pd.DataFrame) else pd.DataFrame({"smiles": list(smiles)})
    table = read_table(source, Layout(SMILES, needed=1, bare=True))
    parsed = dict(canonical_smiles(table))
    if not parsed:
        raise DetError("none of the SMILES can be read")
    molecules, values = encode_smiles((s, 0.0, 0) for s in parsed.values()), torch.full((len(table.lines),), torch.nan)
    values[list(parsed)] = task.predict(Padder(molecules, task.device), torch.arange(len(parsed)))
    return pd.DataFrame({"smiles": table.columns["smiles"], "prediction": values.numpy()})
