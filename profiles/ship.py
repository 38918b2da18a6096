"""`python profiles/ship.py RUN BENCHMARK NAME` stores a run as results/models/NAME, and prints what that costs it."""

import sys
from pathlib import Path

from det import kg
from det.kg.shipped import ship

source, benchmark, name = sys.argv[1:]
run, folder = kg.load_run(source), Path("results/models", name)
ship(run, benchmark, folder)
before, after = (each.evaluate("valid")["mrr"] for each in (run, kg.load_run(folder)))
print(f"Validation MRR: {before:.4f}, and {after:.4f} as shipped")
