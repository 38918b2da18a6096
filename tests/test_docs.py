"""The commands and code of each task's page, and the tutorial, run as written."""

import re
import shlex
import shutil
from pathlib import Path

import nbformat
import pytest
from conftest import DET

from det import kg
from det.cli import main

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["kg", "node", "molecules"])
def test_a_page_runs(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text = (ROOT / f"docs/{page}.md").read_text("utf-8")
    blocks = {kind: "".join(re.findall(rf"```{kind}\n(.*?)```", text, re.DOTALL)) for kind in ("sh", "python")}
    for command in blocks["sh"].splitlines():
        assert main(shlex.split(command.split(" > ")[0])[1:]) == 0
        printed = capsys.readouterr()
        assert printed.out.startswith("{") or printed.out.count("\n") > 2
        assert "warning" not in re.sub(
            "warning: (. entities occur only in held-out|added 1 new entities)", "", printed.err
        )
    exec(blocks["python"], {})


def test_the_tutorials_model_learns(monkeypatch):
    monkeypatch.chdir(ROOT / "notebooks")
    cells, names = nbformat.read(ROOT / "notebooks/tutorial.ipynb", 4).cells, {}
    exec("\n".join(cell.source for cell in cells if cell.cell_type == "code"), names)
    assert names["accuracy"] > 0.6
    assert min(names["mrr"].values()) > 0.3


def test_the_notebook_for_ones_own_idea_runs(tmp_path):
    kg.train("UMLS", tmp_path, progress=False, **DET | {"epochs": 1})
    names, smaller = {}, {"data": "Nations", "settings": DET | {"epochs": 1}, "shipped": tmp_path}
    for cell in nbformat.read(ROOT / "notebooks/idea.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
            names |= smaller
    assert names["result"]["low"].notna().tolist() == [True, True, False]
    assert names["table"]["centre"].nunique() == 100
