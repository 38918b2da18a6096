"""What the tasks' predictions share: looking up a name, and listing neighbours."""

from collections.abc import Sequence
from difflib import get_close_matches

import pandas as pd
import torch
from torch import Tensor

from det.core.errors import DetError
from det.io.tables import clean
from det.nn import Operator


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
