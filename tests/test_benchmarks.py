"""The benchmarks score their peers rightly, and the docs give what they measured."""

from pathlib import Path

import pandas as pd
import pytest
import torch
from pykeen.triples import CoreTriplesFactory

from benchmarks.race import COURSES, their_scores

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("dataset", COURSES)
def test_the_race_scores_its_rival_as_pykeen_does(dataset):
    triples = torch.randint(30, (50, 3))
    model = COURSES[dataset].theirs(triples_factory=CoreTriplesFactory(triples, 30, 30), random_seed=0)
    torch.testing.assert_close(their_scores(model, *triples[:, :2].T), model.score_t(triples[:, :2]), atol=1e-4, rtol=0)


def test_the_docs_give_each_measured_row():
    page = (ROOT / "docs/speed.md").read_text("utf-8")
    for row in pd.read_csv(ROOT / "results/benchmarks.csv").itertuples():
        cells = (f"{float(f'{value:.4g}'):,g}" for value in (row.ours, row.baseline, row.ratio))
        assert f"| `{row.benchmark}` | {row.unit} | {' | '.join(cells)} |" in page
        assert row.device.split(": ")[1] in page
