"""Result records: the small files in results/ from which every table and figure is made.

docs/formats.md describes them. Each task's `record` module supplies the parts.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from det.core.device import seeded
from det.core.files import read_json, write_json

FORMAT = 1
Record = dict[str, Any]


def write_record(path: str | Path, dataset: str, profile: str, schedule: str, runs: list[Record], **parts: Any) -> None:
    """Store `runs`, which differ in their seed alone, under the labels that place them in the tables."""
    labels = {"task": runs[0]["task"], "dataset": dataset, "model": runs[0]["model"]}
    write_json(
        Path(path), {"format": FORMAT, **labels, "profile": profile, "schedule": schedule, "runs": runs, **parts}
    )


def read_records(results: str | Path) -> list[Record]:
    """Every record under `results`, which keeps them as PROFILE/records/NAME.json or NAME/MODEL.json."""
    return [read_json(path, FORMAT) for path in sorted(Path(results).glob("*/records/**/*.json"))]


@contextmanager
def random_neighbors(semantic_ids: Tensor, nodes: int, seed: int) -> Iterator[None]:
    """The control: inside the block, a trained model's `semantic_ids` hold random nodes."""
    fetched = semantic_ids.clone()
    with seeded(fetched.device, seed):
        semantic_ids.copy_(torch.where(fetched >= 0, torch.randint_like(fetched, nodes), fetched))
    try:
        yield
    finally:
        semantic_ids.copy_(fetched)


def rounded(values: Tensor, decimals: int = 3) -> list[Any]:
    return values.double().round(decimals=decimals).tolist()
