"""Tables 1, 6 and 7, and the numbers of Figures 5 and 6."""

import pandas as pd

from det.core.records import Record
from det.report.cost import overhead, run_seconds
from det.report.intervals import estimate, gain, units
from det.report.paper import datasets, printed
from det.report.pooling import ABLATIONS, OPERATORS, Comparison, ablations, arms, comparisons, studies
from det.report.saving import METRICS, NAMES, NOT_RUN, Table, digits, literal, readable

_METRICS = {"kg": ("mr", "mrr"), "node": ("accuracy",), "graph": ("mae",)}
_TASKS = {"ZINC": "graph", "Cora": "node", "CiteSeer": "node", "PubMed": "node", "FB15k-237": "kg", "WN18RR": "kg"}
_SHARED = "All arms of a comparison share one profile and schedule; `short` is shorter than a headline run's."
_GAIN = (
    "A gain is positive where DET is better. Its 95% interval is paired: Student's over splits for accuracy, and "
    "otherwise a bootstrap over triples or molecules, which leaves out the spread over seeds."
)


def table1(records: list[Record]) -> Table:
    measured, hops, rows = studies(records, "hops"), [f"{k}-hop" for k in range(1, 6)], []
    for dataset in dict.fromkeys([*datasets("table1"), *measured]):
        rows.append([dataset, "paper", *(printed("table1", dataset, "", hop) or "-" for hop in hops)])
        ours = [f"{measured[dataset]['frequencies'][hop]:.1f}" if dataset in measured else NOT_RUN for hop in hops]
        rows.append([dataset, "ours", *ours])
    return Table(
        "Table 1",
        "How often an entity occurs as a k-hop neighbour. The paper does not define this. Ours is the number of "
        "directed k-step walks over training triples, divided by the number of entities at which any ends.",
        pd.DataFrame(rows, columns=["Dataset", "Source", *hops]),
    )


def table6(records: list[Record]) -> Table:
    measured, columns = ablations(arms(records)), {}
    for dataset, task in (_TASKS | {dataset: found.arm.task for dataset, found in measured.items()}).items():
        found = measured.get(dataset)
        for metric in _METRICS[task]:
            cells = {}
            for model in ABLATIONS[task]:
                ours = f"{estimate(found.runs[model], 'test', metric).value:{digits(metric)}}" if found else NOT_RUN
                paper = printed("table6", dataset, model, metric)
                cells[NAMES[model]] = f"{ours} ({paper})" if paper else ours
            columns[f"{dataset} {METRICS[metric]}"] = cells | {"Profile, schedule, runs": _budget(found)}
    order = [*(NAMES[model] for model in ABLATIONS["node"]), "Profile, schedule, runs"]
    return Table(
        "Table 6",
        f"Ablations on test data, with the paper's figures quoted in parentheses. {_SHARED} An encoder that is "
        "switched off gives its place to the other kind. Nothing is fetched on molecules. The row with random "
        "semantic neighbours, which the paper lacks, is the trained DET scored again.",
        pd.DataFrame(columns, order).fillna("-").reset_index(names="Model"),
    )


def table6_paired(records: list[Record]) -> Table:
    rows = [
        [dataset, NAMES[model], METRICS[metric], f"{gain(runs['det'], runs[model], 'test', metric):+{digits(metric)}}"]
        for dataset, (arm, runs) in ablations(arms(records)).items()
        for model in ABLATIONS[arm.task][1:]
        for metric in _METRICS[arm.task]
    ]
    return Table("Table 6, paired", _GAIN, pd.DataFrame(rows, columns=["Dataset", "Against", "Metric", "DET's gain"]))


def by_relation(records: list[Record]) -> tuple[Comparison | None, pd.DataFrame]:
    """Validation MRR with and without the semantic encoder, on WN18RR or else on a KG that has both arms."""
    kgs = {d: found for d, found in comparisons(arms(records), ["structural"]).items() if found.arm.task == "kg"}
    found = kgs.get("WN18RR", next(iter(kgs.values()), None))
    rows: list[Record] = []
    if found:
        for relation in found.runs["det"][0]["ranks"]["valid"]:
            metric = f"mrr/{relation}"
            rows.append(
                {"relation": readable(relation), "count": len(units(found.runs["det"][0], "valid", metric))}
                | {model: estimate(runs, "valid", metric) for model, runs in found.runs.items()}
                | {f"paper {model}": printed("table7", found.arm.dataset, model, metric) for model in found.runs}
                | {"gain": gain(found.runs["det"], found.runs["structural"], "valid", metric)}
            )
    return found, pd.DataFrame(sorted(rows, key=lambda row: -row["count"]))


def table7(records: list[Record]) -> Table:
    found, relations = by_relation(records)
    rows = [
        [r["relation"], str(r["count"]), f"{r['structural']:.3f}", f"{r['det']:.3f}", f"{r['gain']:+.3f}"]
        + [r[f"paper {model}"] or "-" for model in ("structural", "det")]
        for r in relations.to_dict("records")
    ]
    columns = ["Relation", "Count", "Structural only", "DET", "DET's gain", "Paper, structural only", "Paper, DET"]
    return Table(
        "Table 7",
        f"Validation MRR by relation on {literal(found.arm.dataset) if found else 'WN18RR'} ({_budget(found)}). "
        f"The paper's figures are quoted. {_SHARED} Brackets give 95% bootstrap intervals over triples, "
        "paired for the gain; they leave out the spread over seeds.",
        pd.DataFrame(rows or [[NOT_RUN] * len(columns)], columns=columns),
    )


def figure5_table(records: list[Record]) -> Table:
    measured, rows = studies(records, "timing"), []
    for dataset in dict.fromkeys([*datasets("table6"), *measured]):
        cells = [NOT_RUN] * 5
        if record := measured.get(dataset):
            structural, det = (run_seconds(record, model).mean() for model in ("structural", "det"))
            seconds = (f"{part:.1f}" for part in (structural["steps"], det["steps"], det["search"]))
            cells = [*seconds, f"{overhead(record):.2f}", record["device"]]
        rows.append([dataset, *cells])
    return Table(
        "Figure 5, in numbers",
        "Seconds to train, without validation. Each is the mean of a few timed epochs or searches, after warm-up, "
        "times their number in a headline run. The ratio includes search, and has Student's 95% interval.",
        pd.DataFrame(rows, columns=["Dataset", "Structural only", "DET, steps", "DET, search", "Ratio", "Device"]),
    )


def figure6_table(records: list[Record]) -> Table:
    measured, rows = comparisons(arms(records), OPERATORS), []
    for dataset in dict.fromkeys(["FB15k-237", *(d for d, found in measured.items() if found.arm.task == "kg")]):
        for model in OPERATORS:
            cells = [NOT_RUN] * 3
            if found := measured.get(dataset):
                ahead = "-" if model == "det" else f"{gain(found.runs['det'], found.runs[model], 'test', 'mrr'):+.3f}"
                cells = [f"{estimate(found.runs[model], 'test', 'mrr'):.3f}", ahead, _budget(found)]
            rows.append([dataset, NAMES[model], *cells])
    return Table(
        "Figure 6, in numbers",
        f"Each operator drives search, attention and the fetching loss. {_SHARED} {_GAIN}",
        pd.DataFrame(rows, columns=["Dataset", "Operator", "Test MRR", "DET's gain", "Profile, schedule, runs"]),
    )


def _budget(found: Comparison | None) -> str:
    return f"{found.arm.budget}, {len(found.runs['det'])}" if found else NOT_RUN
