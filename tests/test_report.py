"""The report's arithmetic, and that the committed tables and the README follow from the records."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from det import DetError
from det.core.records import read_records
from det.graph.config import GraphConfig
from det.kg.config import KGConfig
from det.node.config import NodeConfig
from det.report import tables
from det.report.intervals import bootstrap
from det.report.summary import summarize

ROOT = Path(__file__).parents[1]


def record(task, dataset, model, runs):
    runs = [{"settings": {"seed": i}, "device": "cpu", "seconds": {"steps": 2, "search": 1}} | r for i, r in enumerate(runs)]
    return {"task": task, "dataset": dataset, "model": model, "profile": "cpu", "schedule": "full", "runs": runs}


def cora(model, valid, test):
    runs = [{"metrics": {"valid": {"accuracy": valid}, "test": {"accuracy": accuracy}}} for accuracy in test]
    return record("node", "Cora", model, runs)


def test_the_bootstrap_interval_is_the_normal_one_on_a_large_sample():
    values = np.random.default_rng(1).normal(size=2000)
    assert bootstrap(values) == pytest.approx(values.mean() + np.array([-1.96, 1.96]) * stats.sem(values), abs=0.006)


def test_a_kg_row_has_the_papers_figure_an_interval_over_triples_and_its_control():
    scores = {"metrics": {"test": {"mrr": 0.75}}, "ranks": {"test": {"r": {"tail": [1, 2] * 9, "head": [2, 1] * 9}}}}
    control = {"metrics": {"test": {"mrr": 0.25}}, "ranks": {"test": {"r": {"tail": [4] * 18, "head": [4] * 18}}}}
    summary = summarize([record("kg", "WN18RR", "det", [scores | {"control": control}])])
    assert summary.to_csv(index=False).splitlines() == [
        "artifact,dataset,model,metric,split,value,std,ci_low,ci_high,runs,paper,profile,schedule,device,train_seconds",
        "table2,WN18RR,det,mrr,test,0.75,,0.75,0.75,1,.507,cpu,full,cpu,3.0",
        "table6,WN18RR,det-random-neighbors,mrr,test,0.25,,0.25,0.25,1,,cpu,full,cpu,3.0",
    ]
    cells = tables.table2(summary).cells.set_index(["Model", "Source"])
    assert cells.loc["DET", "WN18RR MRR"].tolist() == ["0.507", "0.750 [0.750, 0.750]", "not run"]
    assert cells.loc[("DET", "ours, cpu"), "FB15k-237 MRR"] == "not run"


def test_paired_differences_are_scipys_and_the_best_baseline_is_chosen_on_validation():
    ours, gcn = [88, 90, 87, 89], [87, 90, 85, 88.5]
    records = [cora("det", 88, ours), cora("gcn", 89, gcn), cora("gat", 80, [99] * 4)]
    low, high = stats.ttest_rel(ours, gcn).confidence_interval()
    first = tables.paired_differences(records).cells.iloc[0].tolist()
    assert first == ["Cora", "cpu", "GCN (best on validation)", 4, "+0.88", f"[{low:+.2f}, {high:+.2f}]"]


def test_a_seed_is_never_counted_twice():
    with pytest.raises(DetError, match="seeds"):
        summarize([cora("det", 88, [88]), cora("det", 88, [89])])


def test_the_committed_tables_follow_from_the_committed_records():
    summary = summarize(read_records(ROOT / "results"))
    assert "demo" not in set(summary["profile"])
    assert summary.to_csv(index=False) == (ROOT / "results/summary.csv").read_text()
    for name in ("table2", "table3", "table4", "table5"):
        assert getattr(tables, name)(summary)._repr_markdown_() == (ROOT / f"results/{name}.md").read_text("utf-8")


@pytest.mark.parametrize("config", [KGConfig, NodeConfig, GraphConfig])
def test_the_docs_give_every_setting_with_its_default(config):
    column = [KGConfig, NodeConfig, GraphConfig].index(config)
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|(.*?)\|(.*?)\|", (ROOT / "docs/settings.md").read_text("utf-8"), re.M)
    documented = {key: defaults[column].strip() for key, *defaults in rows if defaults[column].strip()}
    assert documented.keys() == config.model_fields.keys()
    assert config.of(documented) == config()
