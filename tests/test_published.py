"""The committed report, the README and the docs follow from the records and the code."""

import re
import shutil
from pathlib import Path

import pytest
from matplotlib.testing.compare import compare_images

from det.core.records import read_records
from det.graph.config import GraphConfig
from det.kg.config import KGConfig
from det.node.config import NodeConfig
from det.pipeline import run_stage

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    """The report stage's outputs, from a copy of the records alone."""
    folder = tmp_path_factory.mktemp("report")
    for part in (ROOT / "notebooks", *ROOT.glob("results/*/records")):
        shutil.copytree(part, folder / part.relative_to(ROOT))
    shutil.copy(ROOT / "params.yaml", folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run_stage("report")
    return folder


def test_no_demo_run_is_committed():
    assert {record["profile"] for record in read_records(ROOT / "results")} <= {"cpu", "gpu"}


def test_the_committed_tables_follow_from_the_committed_records(rebuilt):
    def tables(root):
        return {
            path.name: path.read_text("utf-8")
            for path in [root / "results/summary.csv", *root.glob("results/tables/*")]
        }

    assert tables(rebuilt) == tables(ROOT)
    assert {f"table{n}.{form}" for n in range(1, 8) for form in ("csv", "md", "tex")} < tables(ROOT).keys()


def test_the_readme_shows_the_tables_and_the_figure_that_the_records_give(rebuilt):
    for name in ("headline", "verdicts"):
        assert (rebuilt / f"results/tables/{name}.md").read_text("utf-8").split("\n\n")[1] in README
    (figure,) = re.findall(r"\]\((figures/.*?\.png)\)", README)
    assert compare_images(str(ROOT / figure), str(rebuilt / figure), tol=2) is None


def test_the_html_report_is_one_file_that_opens_with_the_claims(rebuilt):
    page = (rebuilt / "results/report.html").read_text("utf-8")
    assert set(re.findall(r'(?:src|href)="(#|.{10})', page)) == {"#", "data:image"}
    assert page.count("<img") == len(list(rebuilt.glob("figures/*.png"))) == 6
    assert "Verdict" in page.split("</table>")[0]


def test_the_committed_html_report_follows_from_the_committed_records(rebuilt):
    def without_images(root):  # whose bytes depend on the machine's fonts
        return re.sub(r'src="data:[^"]*"', "", (root / "results/report.html").read_text("utf-8"))

    assert without_images(rebuilt) == without_images(ROOT)


@pytest.mark.parametrize("config", [KGConfig, NodeConfig, GraphConfig])
def test_the_docs_give_every_setting_with_its_default(config):
    column = [KGConfig, NodeConfig, GraphConfig].index(config)
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|(.*?)\|(.*?)\|", (ROOT / "docs/settings.md").read_text("utf-8"), re.M)
    documented = {key: defaults[column].strip() for key, *defaults in rows if defaults[column].strip()}
    assert documented.keys() == config.model_fields.keys()
    assert config.of(documented) == config()
