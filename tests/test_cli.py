import json
from pathlib import Path

import pytest
from conftest import assert_fails_in_one_line

from det.cli import main


def det(capsys, *words):
    assert main([str(word) for word in words]) == 0
    return json.loads(capsys.readouterr().out)


def test_inspect(capsys):
    assert det(capsys, "inspect", "kg", "UMLS") == {
        "entities": 135,
        "relations": 46,
        "train": 5216,
        "valid": 652,
        "test": 661,
    }


@pytest.mark.parametrize(
    ("task", "data", "keys"),
    [
        ("kg", "Nations", ["mrr", "mr", "hits@1", "hits@3", "hits@10", "queries"]),
        ("node", "KarateClub", ["accuracy"]),
        ("graph", "NCI-TPSA", ["mae"]),
    ],
)
def test_evaluate_repeats_what_train_printed(task, data, keys, capsys, tmp_path):
    trained = det(capsys, "train", task, data, "--out", tmp_path / "run", "--epochs", 1, "--set", "width=16")
    assert list(trained["test"]) == keys
    assert (trained["model"], "det" in trained) == (("det+", True) if task == "kg" else ("det", False))
    for split, flags in {"test": [], "valid": ["--split", "valid"]}.items():
        evaluated = det(capsys, "evaluate", tmp_path / "run", *flags)
        assert list(evaluated) == [*keys, "ci_low", "ci_high", "baseline", *(["given_away"] if task == "kg" else [])]
        assert evaluated.items() >= trained[split].items()
        assert evaluated["ci_low"] - 1e-4 <= evaluated[keys[0]] <= evaluated["ci_high"] + 1e-4


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train kg UMLS --out run --set epocs=3", "unknown setting 'epocs'; did you mean 'epochs'?"),
        ("train kg UMLS --out run --set out=3", "unknown setting 'out'"),
        ("train node Coral --out run", "the benchmarks are Cora"),
        ("inspect kg absent.txt", "absent.txt"),
        ("evaluate .", "not a run folder"),
    ],
)
def test_a_mistake_is_one_line(command, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_fails_in_one_line(command, message, capsys)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("task", "data", "said"),
    [
        ("kg", "elements.csv", "the head is 'head'; the relation is 'relation'; the tail is 'tail'"),
        ("node", "plots", "the label is 'label'; the features are moisture, ph, altitude"),
        ("graph", "molecules.csv", "the target is 'logp'"),
    ],
)
def test_inspect_says_how_it_read_a_table(task, data, said, capsys):
    assert main(["inspect", task, str(Path(__file__).parents[1] / "examples" / data)]) == 0
    assert said in capsys.readouterr().err
