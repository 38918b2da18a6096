"""Predictions for new molecules."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from det.core.answers import interval, with_others
from det.errors import DetError, tell
from det.graph.datasets import require_rdkit
from det.graph.molecules import Padder
from det.graph.task import GraphTask
from det.io.layout import Layout
from det.io.tables import Chosen, Source, read_table
from det.store.runs import Run


def predict(run: Run[GraphTask], smiles: Source | Sequence[str | None], *, columns: Chosen = None) -> pd.DataFrame:
    """Each row's `smiles` and its `prediction`, in the input's order, then the input's other columns.

    `smiles` is a list of them, a file or a DataFrame. One that RDKit cannot parse is reported, and gets NaN. A
    prediction is in the target's units, or is the probability of class 1. Several targets have a column each.
    """
    require_rdkit()
    from det.graph.reading import ADVICE, SMILES, canonical_smiles
    from det.graph.smiles import encode_smiles

    task = run.task
    if task.molecules.atoms.size(1) == 1:
        raise DetError("this run was trained on ZINC's own atom types, so it cannot take SMILES")
    source = smiles if isinstance(smiles, str | Path | pd.DataFrame) else pd.DataFrame({"smiles": list(smiles)})
    table = read_table(source, Layout(SMILES, needed=1, bare=1, advice=ADVICE), columns)
    parsed, names = dict(canonical_smiles(table)), task.molecules.names or ["prediction"]
    if not parsed:
        raise DetError("none of the SMILES can be read")
    for heading, positive in task.molecules.positives.items():
        tell(f"a prediction of '{heading}' is the probability of '{positive}'")
    pad = Padder(encode_smiles((each, 0.0, 0) for each in parsed.values()), task.device)
    values = torch.full((len(table.others), len(names)), torch.nan)
    values[list(parsed)] = task.predict(pad, torch.arange(len(parsed))).view(len(parsed), -1)
    predictions = dict(zip(names, values.T.numpy(), strict=True))
    return with_others(table, pd.DataFrame({"smiles": table.columns["smiles"]} | predictions))


def evaluate(run: Run[GraphTask], split: str = "test") -> dict[str, Any]:
    """The MAE or ROC-AUC, its interval, and as a `baseline` that of always giving training's median."""
    task, (predictions, targets) = run.task, run.task.outcomes(split)
    median = task.molecules.targets[task.train].nanmedian(0).values.expand_as(targets).contiguous()
    spread = interval(lambda chosen: task.score(predictions[chosen], targets[chosen]), len(targets))
    return task.metrics(split, predictions, targets) | spread | {"baseline": task.score(median, targets)}
