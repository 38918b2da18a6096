"""`python -m trials GROUP [TRIAL...]` trains entries of trials.yaml, and writes their rows of results/trials.csv."""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from trials.running import run

GROUPS = yaml.safe_load(Path(__file__).with_name("trials.yaml").read_bytes())


def store(row: dict[str, Any], path: Path) -> None:
    """Replace the row of this group and trial."""
    table = pd.concat([*([pd.read_csv(path, dtype={"commit": str})] if path.exists() else []), pd.DataFrame([row])])
    table = table.drop_duplicates(["group", "trial"], keep="last").sort_values("group", kind="stable")
    table.to_csv(path, index=False, float_format="%.5g")


parser = argparse.ArgumentParser(prog="python -m trials")
parser.add_argument("group", choices=GROUPS)
parser.add_argument("trials", nargs="*", metavar="TRIAL", help="all of the group by default")
parser.add_argument("--out", type=Path, default=Path("results/trials.csv"))
arguments = parser.parse_args()
group = GROUPS[arguments.group]
if unknown := set(arguments.trials) - set(group["trials"]):
    parser.error(f"unknown trial '{min(unknown)}': choose from {', '.join(group['trials'])}")
for trial in arguments.trials or group["trials"]:
    change = group["trials"][trial]
    row = {"group": arguments.group, "trial": trial, "change": ", ".join(f"{k}={v}" for k, v in change.items())}
    row |= run(group["task"], group["data"], group["base"] | change, Path("runs/trials", arguments.group, trial))
    print(row, flush=True)
    store(row, arguments.out)
