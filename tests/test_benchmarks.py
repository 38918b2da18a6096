"""The benchmarks score their peers rightly, and the docs give what they measured."""

from pathlib import Path

import pandas as pd
import torch
from pykeen.models import RotatE
from pykeen.triples import CoreTriplesFactory

from benchmarks.race import rotate_scores

ROOT = Path(__file__).parents[1]


def test_the_race_scores_rotate_as_pykeen_does():
    triples = torch.randint(30, (50, 3))
    model = RotatE(triples_factory=CoreTriplesFactory(triples, 30, 30), embedding_dim=8, random_seed=0)
    torch.testing.assert_close(
        rotate_scores(model, *triples[:, :2].T), model.score_t(triples[:, :2]), atol=1e-4, rtol=0
    )


def test_the_docs_give_each_measured_row():
    page = (ROOT / "docs/speed.md").read_text("utf-8")
    for row in pd.read_csv(ROOT / "results/benchmarks.csv").itertuples():
        cells = (f"{float(f'{value:.4g}'):,g}" for value in (row.ours, row.baseline, row.ratio))
        assert f"| `{row.benchmark}` | {row.unit} | {' | '.join(cells)} |" in page
        assert row.device.split(": ")[1] in page
