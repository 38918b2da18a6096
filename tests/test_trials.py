"""The docs give each trial."""

from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]


def test_the_docs_give_each_trial_as_it_was_recorded():
    sections = {text.split("\n")[0]: text for text in (ROOT / "docs/tuning.md").read_text("utf-8").split("\n## ")}
    recorded = pd.read_csv(ROOT / "results/trials.csv").set_index(["group", "trial"])
    for name, group in yaml.safe_load((ROOT / "trials/trials.yaml").read_bytes()).items():
        for trial in group["trials"]:
            (line,) = (line for line in sections[name].splitlines() if line.startswith(f"| `{trial}` |"))
            scores = recorded.loc[(name, trial), ["valid", "control", "unmixed", "train"]].dropna()
            assert " | ".join(f"{score:.4f}" for score in scores) in line
