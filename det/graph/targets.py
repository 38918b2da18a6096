"""Which columns of a user's table are to be predicted, and what their cells mean."""

import re

import pandas as pd
import torch
from torch import Tensor

from det.errors import DetError, warn
from det.io.cells import is_number, numbers
from det.io.delimited import MISSING
from det.io.layout import heading_key
from det.io.tables import Table

_NO_TARGETS = {"id", "index", "name", "no", "num", "cid", "molid", "moleculeid", "compoundid"}
_NEGATIVE = re.compile(r"(in|un|non|not|no|neg|false|f$|n$|decoy|absent|low)|.*-$", re.IGNORECASE)
_BOUND = re.compile(r"""['"]?(?:([<>≤≥~])[<>=]?|=)['"]?""")
_FEW = 10  # whole numbers that may be the codes of classes


def target_headings(table: Table, target: str) -> list[str]:
    """Those that `target` spells or, for `auto`, the one called target, or else the only one that could be a target."""
    by_key = {heading_key(heading): heading for heading in table.others}
    for names in (["target" if target == "auto" else target], target.split(",")):  # a heading may hold a comma
        if (keys := dict.fromkeys(map(heading_key, names))).keys() <= by_key.keys():
            return [by_key[key] for key in keys]
    found = [heading for key, heading in by_key.items() if key not in _NO_TARGETS and _could_be_one(table, heading)]
    if target != "auto" or len(found) != 1:
        choice = ", ".join(f"'{heading}'" for heading in found or table.others) or "none"
        raise DetError(f"{table.name}: choose the columns to predict with --set target=NAME; there are {choice}")
    return found


def target_values(table: Table, headings: list[str], objective: str) -> tuple[Tensor, dict[str, str]]:
    """[rows, targets], with NaN where one is missing. And for two classes other than 0 and 1, the one that became 1."""
    cells, positives = table.others[headings].copy(), {}
    for heading in headings:
        spellings = _spellings(cells[heading])
        if len(spellings) == 2 and not any(map(is_number, spellings)):
            negative, positive = sorted(spellings, key=lambda word: (not _NEGATIVE.match(word), word))
            codes = cells[heading].str.casefold().map({negative: "0", positive: "1"})
            cells[heading], positives[heading] = codes.fillna(""), spellings[positive]
    values = numbers(table, cells)
    for heading, column in zip(headings, values.T, strict=True):
        distinct = column[column.isfinite()].unique()
        if objective != "regression" and len(distinct) == 2 and distinct.tolist() != [0, 1]:
            positives[heading] = f"{distinct[1]:g}"
            column.copy_(torch.where(column.isnan(), column, (column == distinct[1]).double()))
        elif objective == "auto" and 2 < len(distinct) <= _FEW and (distinct == distinct.round()).all():
            cause = f"'{heading}' holds only {len(distinct)} whole numbers, and is trained as a quantity"
            warn(f"{table.name}: {cause}; if they are classes, give each a column of 0 and 1")
    return values, positives


def warn_of_inexact(table: Table, targets: list[str]) -> None:
    """ChEMBL and its like keep a value's bound and its unit in columns of their own."""
    for heading, column in table.others.drop(columns=targets).items():
        if bounds := _bounds(column):
            warn(f"{table.name}: by '{heading}', {bounds} values are only bounds, and were taken as exact")
        if _is_unit(heading) and len(units := column[column != ""].value_counts()) > 1:
            counts = ", ".join(f"{count} in {unit}" for unit, count in units.items())
            warn(f"{table.name}: by '{heading}', the values have several units ({counts:.80}), and were not converted")


def _could_be_one(table: Table, heading: str) -> bool:
    column = table.others[heading]
    has_classes = len(_spellings(column)) == 2 and not _bounds(column) and not _is_unit(heading)
    return has_classes or any(map(is_number, column))


def _bounds(column: pd.Series) -> int:
    """If a column holds only signs such as = and >: how many of them are not =."""
    signs = [_BOUND.fullmatch(cell) for cell in column if cell]
    return sum(bool(sign and sign[1]) for sign in signs) if all(signs) else 0


def _is_unit(heading: str) -> bool:
    return heading_key(heading).endswith(("unit", "units"))


def _spellings(column: pd.Series) -> dict[str, str]:
    """The column's values, by their lower case."""
    return {cell.casefold(): cell for cell in sorted(set(column) - set(MISSING))}
