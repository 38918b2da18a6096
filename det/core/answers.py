"""What the tasks' predictions share: looking up a name, listing neighbours, and writing CSV."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

import pandas as pd
import torch
from torch import Tensor

from det.core.errors import DetError
from det.core.tables import clean
from det.nn import Operator

# What a spreadsheet would run as a formula: these signs before more text, unless the whole is a number.
_FORMULA = re.compile(r"(?![+-]\d*\.?\d+$)[=+\-@\t\r].", re.DOTALL)


class Names:
    """Finds the number of a name. `kind` is what to call one in an error."""

    def __init__(self, names: Sequence[str], kind: str) -> None:
        self.numbers, self.kind = {clean(name): number for number, name in enumerate(names)}, kind

    def __getitem__(self, name: str | int) -> int:
        name = clean(str(name)).strip()
        if name not in self.numbers:
            near = ", ".join(f"'{match}'" for match in get_close_matches(name, self.numbers))
            raise DetError(f"unknown {self.kind} '{name}'" + (f"; near matches: {near}" if near else ""))
        return self.numbers[name]


def check_top(top: int) -> None:
    if top < 1:
        raise DetError(f"'top' must be at least 1, not {top}")


@torch.no_grad()
def neighbor_table(
    operator: Operator | None, x: Tensor, names: Sequence[str], centre: int, linked: Tensor, fetched: Tensor, top: int
) -> pd.DataFrame:
    """The `top` of each kind by Equation 4 on the states `x`. A model with no operator gives no scores."""
    check_top(top)
    rows = []
    for kind, ids in (("structural", linked[linked != centre].unique()), ("semantic", fetched[fetched >= 0])):
        scores = torch.full(ids.shape, torch.nan) if operator is None else operator(x[centre, None], x[ids])[0]
        best = scores.argsort(descending=True, stable=True)[:top].tolist()
        rows += [(names[int(ids[i])], kind, float(scores[i])) for i in best]
    return pd.DataFrame(rows, columns=["node", "kind", "score"])


def spreadsheet_csv(table: pd.DataFrame, float_format: str | None = None) -> str:
    """CSV in which text that a spreadsheet would take for a formula starts with an apostrophe."""

    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    text = {heading: column.map(guarded) for heading, column in table.select_dtypes(exclude="number").items()}
    table = table.assign(**text).rename(columns=guarded)
    return str(table.to_csv(index=False, lineterminator="\n", float_format=float_format))
