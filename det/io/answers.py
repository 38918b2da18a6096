"""What the tasks' predictions share: looking up a name, and listing neighbours."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches

import pandas as pd
import torch
from torch import Tensor

from det.core.errors import DetError
from det.io.tables import Table, clean
from det.nn import Operator


class Names:
    """Finds the number of an id, or of a readable name among `labels`. `kind` is what to call one in an error."""

    def __init__(self, ids: Sequence[str], kind: str, labels: Mapping[str, str] | None = None) -> None:
        self.ids, self.kind, self.numbers = ids, kind, {clean(id): number for number, id in enumerate(ids)}
        self.labelled = defaultdict(list)
        for number, id in enumerate(ids) if labels else ():
            if labels and id in labels:
                self.labelled[clean(labels[id]).casefold()].append(number)

    def get(self, name: str | int) -> int | None:
        name = clean(str(name)).strip()
        found = [self.numbers[name]] if name in self.numbers else self.labelled.get(name.casefold(), [])
        if len(found) > 1:
            raise DetError(f"'{name}' names several: give one of the ids {', '.join(self.ids[n] for n in found):.200}")
        return found[0] if found else None

    def __getitem__(self, name: str | int) -> int:
        if (number := self.get(name)) is None:
            near = ", ".join(f"'{match}'" for match in get_close_matches(str(name), [*self.numbers, *self.labelled]))
            raise DetError(f"unknown {self.kind} '{name}'" + (f"; near matches: {near}" if near else ""))
        return number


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


def interval(score: Callable[[Tensor], float], items: int) -> dict[str, float]:
    """A 95% bootstrap interval for a `score` of some of so many held-out `items`."""
    draws = torch.Generator().manual_seed(0)
    scores = torch.tensor([score(torch.randint(items, (items,), generator=draws)) for _ in range(500)])
    return {"ci_low": scores.nanquantile(0.025).item(), "ci_high": scores.nanquantile(0.975).item()}


def with_others(table: Table, result: pd.DataFrame) -> pd.DataFrame:
    """`result`, which is indexed by the rows of `table`, followed by that table's other columns."""
    others = table.others.rename(columns={heading: f"{heading} (input)" for heading in result})
    return result.join(others.reset_index(drop=True)).reset_index(drop=True)
