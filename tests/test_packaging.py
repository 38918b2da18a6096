"""Each documented extra works with nothing but its own dependencies."""

import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
TRAIN = """
from det.cli import main
def det(words):
    assert main([*words.split(), "--epochs=1", "--overwrite", "--out=run"]) == 0
"""
USES = {
    "": "det('train node KarateClub'); det('train kg examples/elements.csv')",
    "smiles": "det('train graph examples/molecules.csv --set target=logp')",
    "large": "det('train kg examples/elements.csv --set quantized_search=true')",
    "excel": "import pandas as p; p.read_csv('examples/elements.csv').to_excel('t.xlsx'); det('train kg t.xlsx')",
    "parquet": "import pandas as p; p.read_csv('examples/elements.csv').to_parquet('t.parquet')"
    "; det('train kg t.parquet')",
    "rdf": "open('t.nt', 'w').writelines([f'<x:{n}> <x:r> <x:{n % 5}> .\\n' for n in range(40)]); det('train kg t.nt')",
    "text": "from sentence_transformers import SentenceTransformer",
}


def needed(requirements, extras=frozenset(), found=None):
    """The installed distributions that pip would fetch for `requirements`."""
    found = {} if found is None else found
    for wanted in map(Requirement, requirements):
        if not wanted.marker or any(wanted.marker.evaluate({"extra": extra}) for extra in {"", *extras}):
            key = canonicalize_name(wanted.name), frozenset(wanted.extras)
            if key not in found:
                found[key] = metadata.distribution(wanted.name)
                needed(found[key].requires or (), wanted.extras, found)
    return found.values()


@pytest.mark.parametrize("extra", USES)
def test_an_extra_needs_nothing_else(extra, tmp_path):
    site = tmp_path / "site"
    site.mkdir()
    distributions = needed(PROJECT["dependencies"] + PROJECT["optional-dependencies"].get(extra, []))
    tops = {Path(d.locate_file(file.parts[0])) for d in distributions for file in d.files if file.parts[0] != ".."}
    for top in {*tops, ROOT / "det"}:
        (site / top.name).symlink_to(top)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    code = f"import sys; sys.path.append('site')\n{TRAIN}{USES[extra]}"
    done = subprocess.run([sys.executable, "-S", "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
