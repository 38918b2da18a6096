"""Imports go one way."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "det"
# A part may import those on later lines, and none on its own line.
LAYERS = [
    {"__main__"},
    {"cli", "explore"},
    {"arguments", "paper"},
    {"kg", "node", "graph"},
    {"store"},
    {"core"},
    {"io", "nn"},
    {"__init__"},
    {"errors", "tasks"},
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}


def imported_parts(path):
    for line in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(line, ast.Import | ast.ImportFrom):
            prefix = f"{line.module}." if isinstance(line, ast.ImportFrom) else ""
            for top, part, *_ in (f"{prefix}{alias.name}.".split(".") for alias in line.names):
                if top == "det":
                    yield part if part in DEPTH else "__init__"


def test_imports_go_down_the_layers():
    owners = {path: Path(path.relative_to(PACKAGE).parts[0]).stem for path in PACKAGE.rglob("*.py")}
    arrows = {(owner, part) for path, owner in owners.items() for part in imported_parts(path) if part != owner}
    assert len(arrows) > 30
    assert {(owner, part) for owner, part in arrows if DEPTH[part] <= DEPTH[owner]} == set()
    assert not {part for owner, part in arrows if owner == "nn"}
