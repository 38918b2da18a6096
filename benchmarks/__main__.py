"""`python -m benchmarks [PART...]` measures, and writes results/benchmarks.csv."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks import calibration, evaluation, growth, molecules, propagation, race, reranker, scale, search, steps
from benchmarks.measuring import DEVICE, Row, log
from det.core.device import describe

RESULTS = Path("results/benchmarks.csv")
PARTS = {
    "overhead": steps.semantic_overhead,
    "matmul": steps.matrix_product_share,
    "evaluate": evaluation.against_pykeen,
    "race": race.race,
    "search": search.fast_paths,
    "scale": scale.scale,
    "plus-scale": scale.paths_at_scale,
    "growth": growth.growth,
    "nbfnet": propagation.against_nbfnet,
    "calibration": calibration.hard_negatives,
    "reranker": reranker.without_each_group,
    "molecules": molecules.against_forest,
}


def store(row: Row) -> None:
    """Replace the row of this benchmark and this kind of device."""
    table = pd.DataFrame([row._asdict() | {"device": describe(DEVICE)}])
    if RESULTS.exists():
        old = pd.read_csv(RESULTS)
        table = pd.concat(
            [old[(old["benchmark"] != row.benchmark) | ~old["device"].str.startswith(DEVICE.type)], table]
        )
    table.sort_values(["device", "benchmark"]).to_csv(RESULTS, index=False, float_format="%.5g")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"unknown part '{min(unknown)}': choose from {', '.join(PARTS)}")
    for part in chosen:
        with TemporaryDirectory() as scratch:
            for measured in PARTS[part](Path(scratch)):
                log(str(measured))
                store(measured)
