"""What the tasks' predictions share: looking up a name, listing neighbours, and a score's interval."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from det.errors import DetError
from det.io.tables import Table
from det.io.text import clean


class Names:
    """Finds the number of an id, or of a readable name among `labels`. `kind` is what to call one in an error."""

    def __init__(self, ids: Sequence[str], kind: str, labels: Mapping[str, str] | None = None) -> None:
        self.ids, self.kind, self.labels = ids, kind, labels or {}
        self.numbers, self.labelled = {clean(id): number for number, id in enumerate(ids)}, defaultdict(list)
        for number, id in enumerate(ids):
            if id in self.labels:
                self.labelled[clean(self.labels[id]).casefold()].append(number)

    def get(self, name: str | int, exact: bool = False) -> int | None:
        """A readable name may be in any letter case, unless it must be `exact`."""
        name = clean(str(name)).strip()
        if name in self.numbers:
            return self.numbers[name]
        found = self.labelled.get(name.casefold(), [])
        if exact:
            found = [number for number in found if clean(self.labels[self.ids[number]]) == name]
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
    likeness: Callable[[Tensor], Tensor | None],
    names: Sequence[str],
    centre: int,
    linked: Tensor,
    fetched: Tensor,
    top: int,
) -> pd.DataFrame:
    """The `top` of each kind by their `likeness` to the centre: Equation 4, or None from a model with no operator."""
    check_top(top)
    rows = []
    for kind, ids in (("structural", linked[linked != centre].unique()), ("semantic", fetched[fetched >= 0])):
        if (scores := likeness(ids)) is None:
            scores = torch.full(ids.shape, torch.nan)
        best = scores.argsort(descending=True, stable=True)[:top].tolist()
        rows += [(names[int(ids[i])], kind, float(scores[i])) for i in best]
    return pd.DataFrame(rows, columns=["node", "kind", "score"])


def interval(score: Callable[[Tensor], float], items: int) -> dict[str, float]:
    """A 95% bootstrap interval for a `score` of some of so many held-out `items`. A draw may have no score."""
    from scipy.stats import bootstrap  # a slow import

    places = np.arange(items).repeat(1 if items > 1 else 2)  # scipy refuses a single item
    options = {"n_resamples": 500, "batch": 1, "method": "percentile", "rng": 0}
    with warnings.catch_warnings(action="ignore"):
        scores = bootstrap([places], lambda drawn: score(torch.from_numpy(drawn)), **options).bootstrap_distribution
        low, high = np.nanpercentile(scores, [2.5, 97.5]).tolist()
    return {"ci_low": low, "ci_high": high}


def with_others(table: Table, result: pd.DataFrame) -> pd.DataFrame:
    """`result`, which is indexed by the rows of `table`, followed by that table's other columns."""
    others = table.others.rename(columns={heading: f"{heading} (input)" for heading in result})
    return result.join(others.reset_index(drop=True)).reset_index(drop=True)
