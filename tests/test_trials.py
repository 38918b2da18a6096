"""The trials' other implementation differs from the library's only where it says, and the docs give each trial."""

from pathlib import Path

import pandas as pd
import torch
import torch.nn.functional as F
import yaml
from conftest import tiny_task

from det.nn.encoder import attention_weights
from trials.implementations import IMPLEMENTATIONS

ROOT = Path(__file__).parents[1]


def task_and_model(name, **settings):
    task, _ = tiny_task("kg", **settings)
    task.search()
    model = IMPLEMENTATIONS[name](task.index, task.config)
    model.load_state_dict(task.model.state_dict())
    return task, model.eval()


def test_full_attention_lets_the_edges_attend_to_each_other():
    task, model = task_and_model("full-attention", blocks=2)
    model.cache_states()
    source, relation, _ = task.queries[:20].T
    with attention_weights(model) as layers:
        model(source, relation)
    present = F.pad(model.context(source).mask, (1, 0), value=True)
    for _, weights in layers[::2]:
        assert torch.equal(weights > 0, present[:, None, None].expand(-1, 2, present.size(1), -1))
    assert len(layers) == 4


def test_the_docs_give_each_trial_as_it_was_recorded():
    sections = {text.split("\n")[0]: text for text in (ROOT / "docs/tuning.md").read_text("utf-8").split("\n## ")}
    recorded = pd.read_csv(ROOT / "results/trials.csv").set_index(["group", "trial"])
    for name, group in yaml.safe_load((ROOT / "trials/trials.yaml").read_bytes()).items():
        for trial in group["trials"]:
            (line,) = (line for line in sections[name].splitlines() if line.startswith(f"| `{trial}` |"))
            scores = recorded.loc[(name, trial), ["valid", "control", "train"]].dropna()
            assert " | ".join(f"{score:.4f}" for score in scores) in line
