"""The committed report, the README and the docs follow from the records and the code."""

import re
import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from matplotlib.testing.compare import compare_images

from det.graph.config import GraphConfig
from det.kg.models.plus import PlusConfig as KGConfig
from det.node.config import NodeConfig
from det.paper.report.__main__ import CHAPTERS, build
from det.paper.report.pooling import pool
from det.store.records import read_records

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")


def test_no_demo_run_is_committed():
    assert {record["profile"] for record in read_records(ROOT / "results")} <= {"cpu", "gpu"}


def test_no_recorded_run_diverged():
    """Sampling and dropout leave a sound run's last loss within a few percent of its lowest."""
    for record in read_records(ROOT / "results"):
        for run in record.get("runs", []):
            losses = [epoch["loss"] for epoch in run["curve"]]
            assert losses[-1] < 1.2 * min(losses), record["name"]


def test_the_arms_on_wn18rr_differ_in_their_own_switches_alone():
    """Any other difference would give an arm a label of its own, and take it out of the tables."""
    pooled = {labels.model for labels in pool(read_records(ROOT / "results")) if labels.dataset == "WN18RR"}
    assert {"det", "structural", "dual-no-fetch", "no-neighbors", "det-text"} <= pooled


def words(notebook):
    """What its cells say. The bytes of a picture depend on the machine's fonts, so its description stands for it."""
    outputs = (output for cell in nbformat.read(notebook, 4).cells for output in cell.get("outputs", []))
    return [output.data.get("text/markdown") or output.metadata for output in outputs if "data" in output]


def check_the_chapters(rebuilt):
    for name in CHAPTERS:
        assert words(rebuilt / f"runs/report/{name}.ipynb") == words(ROOT / f"notebooks/paper/{name}.ipynb") != []


def check_the_tables(rebuilt):
    def tables(root):
        paths = [root / "results/summary.csv", *root.glob("results/tables/*")]
        return {path.name: path.read_text("utf-8") for path in paths}

    assert tables(rebuilt) == tables(ROOT)
    assert {f"table{n}.{form}" for n in range(1, 8) for form in ("csv", "md", "tex")} < tables(ROOT).keys()


def check_the_page(rebuilt):
    ours, committed = ((root / "results/report.html").read_text("utf-8") for root in (rebuilt, ROOT))
    assert set(re.findall(r'(?:src|href)="(#|.{10})', ours)) == {"#", "data:image"}
    assert len(re.findall('<img alt=".{60}', ours)) == len(list(rebuilt.glob("figures/*.png")))
    assert "Verdict" in ours.split("</table>")[0]
    assert re.sub(r'src="data:[^"]*"', "", ours) == re.sub(r'src="data:[^"]*"', "", committed)


def test_the_committed_chapters_tables_page_and_picture_follow_from_the_records(tmp_path):
    """One test, since each process that ran a part of it would rebuild the report."""
    for part in (ROOT / "notebooks", *ROOT.glob("results/*/records")):
        shutil.copytree(part, tmp_path / part.relative_to(ROOT))
    shutil.copy(ROOT / "results/trials.csv", tmp_path / "results")
    build(tmp_path)
    check_the_chapters(tmp_path)
    check_the_tables(tmp_path)
    check_the_page(tmp_path)
    (figure,) = re.findall(r"\]\((figures/.*?\.png)\)", README)
    assert compare_images(str(ROOT / figure), str(tmp_path / figure), tol=2) is None


@pytest.mark.parametrize("name", ["headline", "verdicts"])
def test_the_docs_repeat_a_table_as_it_stands(name):
    page = (ROOT / "docs/results.md").read_text("utf-8")
    assert (ROOT / f"results/tables/{name}.md").read_text("utf-8").split("\n\n")[1] in page


def test_the_readme_gives_the_headline_scores_on_the_papers_knowledge_graphs():
    rows = pd.read_csv(ROOT / "results/tables/headline.csv").query("Dataset in ['WN18RR', 'FB15k-237']")
    rows = rows.sort_values("Runs").drop_duplicates(["Dataset", "Model"], keep="last")
    for score in rows.query("not Model.str.contains('texts') or Dataset == 'WN18RR'")["Ours"]:
        assert score.split()[0] in README


@pytest.mark.parametrize("config", [KGConfig, NodeConfig, GraphConfig])
def test_the_docs_give_every_setting_with_its_default(config):
    column = [KGConfig, NodeConfig, GraphConfig].index(config)
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|(.*?)\|(.*?)\|", (ROOT / "docs/settings.md").read_text("utf-8"), re.M)
    documented = {key: defaults[column].strip().strip('"') for key, *defaults in rows if defaults[column].strip()}
    assert documented.keys() == config.model_fields.keys()
    assert config.of(documented) == config()
