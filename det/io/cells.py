"""What the cells of a user's table mean: numbers, in either convention, and the names of splits."""

import re

import pandas as pd
import torch
from torch import Tensor

from det.io.delimited import MISSING
from det.io.tables import Table

_NUMBER = r"[+-]?(?=[{mark}]?\d)([1-9]\d{{0,2}}([{group} ']\d{{3}})+|\d*)([{mark}]\d*)?([eE][+-]?\d+)?"
_CONVENTIONS = {mark: re.compile(_NUMBER.format(mark=mark, group=group)) for mark, group in (".,", ",.")}
_SPLITS = {"train": 0, "training": 0, "valid": 1, "validation": 1, "val": 1, "dev": 1, "test": 2}
_LARGEST = torch.finfo(torch.float32).max


def is_number(cell: str) -> bool:
    return any(_number(cell, mark) is not None for mark in _CONVENTIONS)


def numbers(table: Table, cells: pd.DataFrame) -> Tensor:
    """[rows, columns] in float64, with NaN for a missing one.

    The table has decimal points or decimal commas throughout. `1,234` is refused unless other cells tell which.
    """
    cause, parsed = "is not a number, or is too large", (cells.dtypes == "float64").all()
    if parsed:
        wrong = cells.abs() >= _LARGEST
    else:
        distinct = set(cells.to_numpy().flat) - set(MISSING)
        values = {mark: {cell: _number(cell, mark) for cell in distinct} for mark in _CONVENTIONS}
        faults = {mark: {cell for cell, value in read.items() if value is None} for mark, read in values.items()}
        mark = min(faults, key=lambda mark: len(faults[mark]))
        bad = faults["."] & faults[","]
        if not any(faults.values()):
            bad, cause = {c for c in distinct if "," in c}, "may have a decimal or a thousands comma; use a point"
        elif not bad:
            bad, cause = faults[mark], "has another decimal mark than other cells"
        wrong = cells.isin(bad)
    if wrong.any(axis=None):
        column, row = (places[0] for places in wrong.to_numpy().T.nonzero())
        raise table.error(row, f"'{cells.iat[row, column]!s:.40}' in column '{cells.columns[column]}' {cause}")
    return (
        torch.tensor((cells if parsed else cells.map(values[mark].get)).to_numpy(float)) + 0.0
    )  # which makes -0 plain 0


def given_splits(table: Table, needed: Tensor) -> Tensor | None:
    """The number of each `needed` row's split, and -1 for the others, if the table has a column `split`."""
    if "split" not in table.columns:
        return None
    splits = torch.tensor([_SPLITS.get(cell.casefold(), -1) for cell in table.columns["split"]])
    for row in (needed & (splits < 0)).nonzero()[:1, 0].tolist():
        raise table.error(row, f"the split is '{table.columns['split'][row]}', and must be train, valid or test")
    return splits.masked_fill(~needed, -1)


def _number(cell: str, mark: str) -> float | None:
    cell = cell.replace("\N{MINUS SIGN}", "-").replace("\N{NARROW NO-BREAK SPACE}", " ")
    if not _CONVENTIONS[mark].fullmatch(cell):
        return None
    value = float(re.sub(rf"[^\deE+{mark}-]", "", cell).replace(mark, "."))
    return value if abs(value) < _LARGEST else None
