"""The report's arithmetic and verdicts."""

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from conftest import train_tiny
from nbconvert.filters import markdown2html_mistune
from scipy import stats

import det
from det.paper.report import frames, verdicts
from det.paper.report.intervals import Estimate, bootstrap, paired
from det.paper.report.pooling import pool
from det.paper.report.saving import Table
from det.paper.report.summary import summarize


def record(task, dataset, model, runs, profile="cpu", schedule="full", name=None, **settings):
    shared = {"device": "cpu", "seconds": {"steps": 2, "search": 1}, "parameters": 1000}
    runs = [shared | {"settings": {"seed": seed} | settings} | run for seed, run in enumerate(runs)]
    labels = {"task": task, "dataset": dataset, "model": model, "profile": profile, "schedule": schedule}
    return labels | {"name": name or model, "runs": runs}


def cora(model, test, **labels):
    return record("node", "Cora", model, [{"metrics": {"test": {"accuracy": each}}} for each in test], **labels)


def wordnet(model, rank):
    """Three seeds, with three hypernym triples whose queries all get `rank`."""
    ranks = {"_hypernym": {"tail": [rank] * 3, "head": [rank] * 3}}
    return record("kg", "WN18RR", model, [{"metrics": {"valid": {"mrr": 1 / rank}}, "ranks": {"valid": ranks}}] * 3)


def judged(records, against="structural", artifact="table6"):
    return verdicts.judge(frames.scores(records), "det", against, artifact)


def test_the_bootstrap_interval_is_the_normal_one_on_a_large_sample():
    values = np.random.default_rng(1).normal(size=2000)
    assert bootstrap(values)[1:] == pytest.approx(
        values.mean() + np.array([-1.96, 1.96]) * stats.sem(values), abs=0.006
    )


def test_a_kg_row_has_the_papers_figure_an_interval_over_triples_and_its_control():
    scores = {"metrics": {"test": {"mrr": 0.75}}, "ranks": {"test": {"r": {"tail": [1, 2] * 9, "head": [2, 1] * 9}}}}
    control = {"metrics": {"test": {"mrr": 0.25}}, "ranks": {"test": {"r": {"tail": [4] * 18, "head": [4] * 18}}}}
    summary = summarize([record("kg", "WN18RR", "det", [scores | {"control": control}])])
    assert summary.to_csv(index=False).splitlines() == [
        "artifact,dataset,model,metric,split,value,std,ci_low,ci_high,runs,paper,profile,schedule,device,train_seconds",
        "table2,WN18RR,det,mrr,test,0.75,,0.75,0.75,1,.507,cpu,full,cpu,3.0",
        "table6,WN18RR,det-random-neighbors,mrr,test,0.25,,0.25,0.25,1,,cpu,full,cpu,3.0",
    ]


def test_a_paired_interval_is_scipys():
    ours, gcn = [88, 90, 87, 89], [87, 90, 85, 88.5]
    (gain,) = judged([cora("det", ours), cora("gcn", gcn)], "gcn", "table3")["estimate"]
    assert gain == pytest.approx((0.875, *stats.ttest_rel(ours, gcn).confidence_interval()))


def test_two_seeds_give_no_verdict_however_large_the_gain():
    assert judged([cora("det", [90, 91]), cora("structural", [10, 11])])["verdict"].tolist() == ["inconclusive"]


def test_a_seed_is_never_counted_twice():
    summary = summarize([cora("det", [88]), cora("det", [89], name="again")])
    assert dict(zip(summary["model"], summary["runs"], strict=True)) == {"det": 1, "det (again)": 1}


def test_a_comparison_comes_from_the_largest_budget_that_has_both_arms():
    def budget():
        (row,) = paired(frames.scores(records), "det", "structural").itertuples()
        return row.budget, row.gain

    records = [cora("det", [9]), cora("det", [9], profile="gpu"), cora("det", [3], schedule="short")]
    records += [cora("structural", [1], schedule="short"), cora("dual-no-fetch", [1], schedule="short")]
    assert budget() == ("cpu, short", 2)
    records.append(cora("structural", [4]))
    assert budget() == ("cpu, full", 5)


def test_a_record_that_departs_from_its_arm_stands_apart_and_one_that_predates_a_setting_does_not():
    records = [cora("det", [1], epochs=9, new=1), cora("dual-no-fetch", [1], epochs=9, fetch_weight=0)]
    records += [cora("structural", [1], epochs=2, semantic=False), cora("det", [1], name="det-longer", epochs=20)]
    models = {"det", "dual-no-fetch", "structural (epochs=2)", "det (epochs=20)"}
    assert set(frames.scores(records)["model"]) == models


def test_a_relations_gain_by_hand_beside_the_papers():
    records = [wordnet("det", 2), wordnet("structural", 4)]
    row = judged(records, artifact="table7").set_index("metric").loc["mrr/_hypernym"]
    assert (row["value"], row["paper"], row["verdict"]) == (0.25, pytest.approx(0.201 - 0.144), "reproduced")
    row = summarize(records).query("metric == 'mrr/_hypernym' and model == 'structural'").iloc[0]
    assert (row["artifact"], row["value"], row["paper"]) == ("table7", 0.25, ".144")


def test_a_lower_error_is_a_gain_in_our_figure_and_in_the_papers():
    def zinc(model, error):
        return record("graph", "ZINC", model, [{"metrics": {"test": {"mae": error}}}] * 3)

    (row,) = judged([zinc("det", 0.25), zinc("structural", 0.5)]).itertuples()
    assert (row.value, row.paper, row.verdict) == (0.25, pytest.approx(0.009), "reproduced")


def test_the_verdict_rules():
    yes, no, unsure = expected = ["reproduced", "not reproduced", "inconclusive"]
    gains = (0.5, 3), (-1, 3), (-1, 1)
    assert [verdicts.gain_verdict(Estimate(1, low, 2), paper) for low, paper in gains] == expected
    assert [verdicts.score_verdict(Estimate(2, 1, 3), paper, "mrr") for paper in (1, 4, 2)] == expected
    assert [verdicts.score_verdict(Estimate(2, 1, 3), paper, "mae") for paper in (4, 0.5, 2)] == expected
    assert [verdicts.cost_verdict(Estimate(x, x - 0.1, x + 0.1)) for x in (1.1, 1.4, 1.2)] == expected
    cases = [yes, "not run"], [no, unsure], [unsure], [yes, no, unsure], ["not run"]
    assert [verdicts.overall(case) for case in cases] == [*expected, "mixed", "not run"]
    assert verdicts.overall([yes, unsure, unsure]) == verdicts.overall([no, unsure, unsure]) == unsure
    assert verdicts.overall([verdicts.score_verdict(Estimate(2, 1, 3), 1, "accuracy")]) == "not comparable"


def test_a_whole_runs_cost_counts_each_epoch_and_each_search():
    seconds = {"structural": [{"steps": 1, "search": 0}] * 3, "det": [{"steps": 1.25, "search": 2}] * 3}
    timing = {"task": "timing", "dataset": "Cora", "profile": "cpu", "device": "cpu", "name": "", "seconds": seconds}
    timing["repeats"] = {"steps": 40, "search": 5}
    (row,) = verdicts.cost_ratios(frames.timings([timing])).itertuples()
    assert (row.estimate, row.verdict) == (pytest.approx((1.5, 1.5, 1.5)), "not reproduced")
    (row,) = verdicts.cost_ratios(frames.timings([timing], search_every=2)).itertuples()
    assert row.value == pytest.approx(1.25 + 2 / 2)


def test_names_stay_text_in_every_form_of_a_table(tmp_path):
    names = ["=1+1", "<b>", "$x_1$", "a|b*c*", "[x](y)", "50% & #1"]
    Table("Title", "Note.", pd.DataFrame({"<i>": names, "Gain": "-0.5"})).save(tmp_path / "t")
    page = BeautifulSoup(markdown2html_mistune((tmp_path / "t.md").read_text()), "html.parser")
    assert [row.find(["th", "td"]).decode_contents(formatter=None) for row in page("tr")] == ["<i>", *names]
    assert not page(["b", "i", "em", "a"])
    assert (tmp_path / "t.csv").read_text().splitlines()[1:3] == ["'=1+1,-0.5", "<b>,-0.5"]
    latex = (tmp_path / "t.tex").read_text()
    assert all(text in latex for text in (r"\textless{}b\textgreater{}", r"\$x\_1\$", "{}[x]", r"50\% \& \#1"))


def test_compare_pairs_runs_by_seed(tmp_path):
    def runs(name, seeds, **settings):
        return [train_tiny("graph", tmp_path / f"{name}{seed}", seed=seed, epochs=1, **settings) for seed in seeds]

    mine, plain = runs("a", (2, 0, 1), semantic=False), runs("b", (0, 1, 2))
    table = det.compare({"my_idea": mine, "det": plain})
    ours, theirs = ([run.evaluate("valid")["mae"] for run in group] for group in (mine[1:] + mine[:1], plain))
    expected = np.mean(theirs) - np.mean(ours), *stats.ttest_rel(theirs, ours).confidence_interval()
    assert table.loc["my_idea", ["gain", "low", "high"]].tolist() == pytest.approx(expected)
    assert r"my\_idea" in table.latex()
    assert table.figure().axes[0].get_xlabel() == "Gain in MAE over det (valid)"
    with pytest.raises(det.DetError, match="the same seeds"):
        det.compare({"mine": mine[:2], "det": plain})


@pytest.mark.parametrize(("parameters", "label"), [(1005, "structural"), (1100, "structural (expansion=0.7)")])
def test_an_arm_may_have_other_feed_forward_layers_only_to_be_as_large(parameters, label):
    ours = record("graph", "ZINC", "det", [{}], expansion=1)
    twin = record("graph", "ZINC", "structural", [{"parameters": parameters}], expansion=0.7)
    assert {labels.model for labels in pool([ours, twin])} == {"det", label}
