"""The table of arms gives each run its label."""

import pytest
from conftest import train_tiny

from det import DetError
from det.paper.arms import ARMS, label_of, settings_of

ROWS = [(task, label) for label, arm in ARMS.items() if arm.settings is not None for task in arm.tasks]
ROWS = [row for row in ROWS if "text" not in row[1]]  # test_texts.py trains those


@pytest.mark.parametrize(("task", "label"), ROWS)
def test_every_arm_trains_and_gets_its_own_label(task, label, tmp_path):
    assert label_of(train_tiny(task, tmp_path, epochs=1, **settings_of(label, task)).info) == label


@pytest.mark.parametrize(
    ("task", "settings", "label"),
    [
        ("kg", {"model": "det+", "path_length": 0}, "det+"),
        ("graph", {"walks": 3}, "det+"),
        ("graph", {"bond_layers": 1, "semantic": False}, "structural+"),
        ("kg", {"fetch_weight": 0, "operator": "l1"}, "dual-no-fetch-l1"),
        ("kg", {"semantic": False, "operator": "l1", "fetch_weight": 0}, "structural"),
    ],
)
def test_a_mix_of_switches_has_a_mixed_label(task, settings, label, tmp_path):
    assert label_of(train_tiny(task, tmp_path, epochs=1, **settings).info) == label


def test_an_arm_of_another_task_is_refused_with_the_choices():
    with pytest.raises(DetError, match="no arm 'gcn': choose from det, structural"):
        settings_of("gcn", "kg")
