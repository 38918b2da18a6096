"""The paper's claims, the tests of each, and their verdicts."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from det.arms import BASELINES
from det.core.records import Record
from det.report.cost import overhead
from det.report.intervals import Estimate, estimate, gain, sign
from det.report.paper import datasets, printed, quoted
from det.report.pooling import CONTROL, OPERATORS, Arms, Comparison, ablations, arms, comparisons, studies
from det.report.saving import METRICS, NAMES, NOT_RUN, Table, digits, readable
from det.report.tables import best_baseline

YES, NO, UNSURE = "reproduced", "not reproduced", "inconclusive"
SMALL_COST = 1.25
_HIERARCHY = ("_hypernym", "_member_meronym", "_has_part", "_instance_hypernym", "_synset_domain_topic_of")
_RULES = (
    "A gain is reproduced if its 95% interval lies above zero. Failing that, it is not reproduced if the interval "
    "stops short of the paper's gain, or of zero where the paper prints none. A score is reproduced if ours is at "
    "least as good, and not reproduced if its whole interval is worse. The cost is reproduced if the interval of the "
    f"ratio lies below {SMALL_COST}, our reading of 'small', and not reproduced if it lies above. All else is "
    "inconclusive. A verdict holds for the profile and schedule beside it: the paper trained for far longer than the "
    "cpu profile does, and on node splits that it does not state."
)


class Finding(NamedTuple):
    on: str
    paper: str
    ours: str = NOT_RUN
    budget: str = "-"
    verdict: str = NOT_RUN


def gain_verdict(ours: Estimate, paper: float) -> str:
    return YES if ours.low > 0 else NO if ours.high < paper else UNSURE


def score_verdict(ours: Estimate, paper: float, metric: str) -> str:
    value, low, high = (sign(metric) * (figure - paper) for figure in ours)
    return YES if value >= 0 else NO if max(low, high) < 0 else UNSURE


def cost_verdict(ours: Estimate) -> str:
    return YES if ours.high < SMALL_COST else NO if ours.low > SMALL_COST else UNSURE


def overall(verdicts: list[str]) -> str:
    run = set(verdicts) - {NOT_RUN}
    return NOT_RUN if not run else NO if NO in run else YES if run == {YES} else UNSURE


def claims(records: list[Record]) -> dict[str, list[Finding]]:
    """Each claim's tests, on the paper's datasets."""
    pooled = arms(records)
    table6, operators = ablations(pooled), comparisons(pooled, OPERATORS).get("FB15k-237")
    relations = comparisons(pooled, ["structural"]).get("WN18RR")

    def ablation(model: str, other: str) -> list[Finding]:
        cells = quoted().query("artifact == 'table6' and model == @other")
        return [_gain("table6", r.dataset, table6.get(r.dataset), model, other, r.metric) for r in cells.itertuples()]

    fetching = dict.fromkeys(["Cora", "CiteSeer", "PubMed"], "accuracy") | dict.fromkeys(datasets("table2"), "mrr")
    controls = comparisons(pooled, [CONTROL])
    return {
        "The semantic encoder helps (5.1)": ablation("det", "structural"),
        "The fetching loss is what makes it help (5.1)": ablation("det", "dual-no-fetch"),
        "The structural encoder alone beats the semantic one alone (5.1)": ablation("structural", "semantic-no-fetch"),
        "The fetched neighbours inform predictions (5.2)": [
            _gain("table6", dataset, controls.get(dataset), "det", CONTROL, m) for dataset, m in fetching.items()
        ],
        "The cost of the semantic encoder is small (5.3)": list(_costs(records)),
        "The hierarchy's relations gain from it (5.4)": [
            _gain("table7", "WN18RR", relations, "det", "structural", f"mrr/{relation}") for relation in _HIERARCHY
        ],
        "The operator beats InfoNCE, L1 and L2 (5.5)": [
            _gain("figure6", "FB15k-237", operators, "det", other, "mrr") for other in OPERATORS[1:]
        ],
        "DET beats GCN, GraphSAGE and GAT (4.2)": list(_baselines(pooled)),
        "The scores on knowledge graphs (Table 2)": _scores(pooled, "table2", "mrr", "test"),
        "The scores on nodes (Table 3)": _scores(pooled, "table3", "accuracy", "test"),
        "The scores on molecules (Tables 4 and 5)": _scores(pooled, "table4", "mae", "valid")
        + _scores(pooled, "table5", "mae", "test"),
    }


def verdicts(tested: dict[str, list[Finding]]) -> Table:
    rows = []
    for claim, tests in tested.items():
        each = [test.verdict for test in tests]
        counts = (f"{each.count(verdict)} {verdict}" for verdict in (YES, NO, UNSURE, NOT_RUN) if verdict in each)
        rows.append([claim, overall(each), ", ".join(counts)])
    return Table(
        "Verdicts",
        "A claim is reproduced if every test of it that has run is, and not reproduced if any is not.",
        pd.DataFrame(rows, columns=["Claim (section)", "Verdict", "Its tests"]),
    )


def evidence(tested: dict[str, list[Finding]]) -> Table:
    rows = [[claim, *test] for claim, tests in tested.items() for test in tests]
    columns = ["Claim (section)", "Finding", "Paper (quoted)", "Ours", "Profile, schedule", "Verdict"]
    return Table("The tests of each claim", _RULES, pd.DataFrame(rows, columns=columns))


def _gain(artifact: str, dataset: str, found: Comparison | None, model: str, other: str, metric: str) -> Finding:
    name, _, relation = metric.partition("/")
    on = f"{readable(relation) or dataset}: {METRICS[name]} gain over {NAMES[other]}"
    figures, spec = [printed(artifact, dataset, arm, metric) for arm in (model, other)], f"+{digits(metric)}"
    paper = sign(metric) * (float(figures[0]) - float(figures[1])) if all(figures) else 0.0
    test = Finding(on, format(paper, spec) if all(figures) else "-")
    if found is None:
        return test
    ours = gain(found.runs[model], found.runs[other], "valid" if relation else "test", metric)
    return test._replace(ours=format(ours, spec), budget=found.arm.budget, verdict=gain_verdict(ours, paper))


def _baselines(pooled: Arms) -> Iterator[Finding]:
    measured = comparisons(pooled, BASELINES)
    for dataset in datasets("table3"):
        if found := measured.get(dataset):
            yield _gain("table3", dataset, found, "det", best_baseline(found), "accuracy")
        else:
            yield Finding(f"{dataset}: accuracy gain over the best of them", "-")


def _costs(records: list[Record]) -> Iterator[Finding]:
    measured = studies(records, "timing")
    for dataset in datasets("table6"):
        test = Finding(f"{dataset}: time over {NAMES['structural']}", "-")
        if record := measured.get(dataset):
            ours = overhead(record)
            test = test._replace(ours=f"{ours:.2f}", budget=f"{record['profile']}, full", verdict=cost_verdict(ours))
        yield test


def _scores(pooled: Arms, artifact: str, metric: str, split: str) -> list[Finding]:
    measured, tests = comparisons({arm: runs for arm, runs in pooled.items() if arm.schedule == "full"}, []), []
    for dataset in datasets(artifact):
        test = Finding(f"{dataset}: {split} {METRICS[metric]}", printed(artifact, dataset, "det", metric))
        if found := measured.get(dataset):
            ours = estimate(found.runs["det"], split, metric)
            verdict = score_verdict(ours, float(test.paper), metric)
            test = test._replace(ours=format(ours, digits(metric)), budget=found.arm.budget, verdict=verdict)
        tests.append(test)
    return tests
