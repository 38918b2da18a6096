"""The README's table."""

import pandas as pd

from det.report.intervals import Estimate
from det.report.saving import METRICS, NAMES, Table, digits


def headline(summary: pd.DataFrame) -> Table:
    rows = summary.query(
        "artifact in ['table2', 'table3', 'table5'] and model in ['det', 'det+'] "
        "and split == 'test' and metric in ['mrr', 'accuracy', 'mae']"
    )
    cells = [
        {
            "Dataset": row["dataset"],
            "Test metric": METRICS[row["metric"]],
            "Model": NAMES[row["model"]],
            "Paper": format(float(row["paper"]), digits(row["metric"])) if pd.notna(row["paper"]) else "-",
            "Ours": format(Estimate(row["value"], row["ci_low"], row["ci_high"]), digits(row["metric"])),
            "Runs": str(row["runs"]),
            "Minutes a run": f"{row['train_seconds'] / 60:.1f}",
            "Device": row["device"],
        }
        for row in rows.to_dict("records")
    ]
    return Table("Headline scores", "The paper's figures are quoted. Brackets give 95% intervals.", pd.DataFrame(cells))
