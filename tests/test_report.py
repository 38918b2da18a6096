"""The report's arithmetic and verdicts."""

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbconvert.filters import markdown2html_mistune
from scipy import stats

from det import DetError
from det.report import analyses, claims, tables
from det.report.intervals import Estimate, bootstrap
from det.report.saving import Table
from det.report.summary import summarize


def record(task, dataset, model, runs, profile="cpu", schedule="full", **settings):
    shared = {"device": "cpu", "seconds": {"steps": 2, "search": 1}}
    runs = [shared | {"settings": {"seed": seed} | settings} | run for seed, run in enumerate(runs)]
    return {"task": task, "dataset": dataset, "model": model, "profile": profile, "schedule": schedule, "runs": runs}


def cora(model, valid, test):
    runs = [{"metrics": {"valid": {"accuracy": valid}, "test": {"accuracy": accuracy}}} for accuracy in test]
    return record("node", "Cora", model, runs)


def ranked(hypernym):
    """Three hypernym triples whose queries all get one rank, and a triple whose queries get rank 1."""
    ranks = {"_has_part": {"tail": [1], "head": [1]}, "_hypernym": {"tail": [hypernym] * 3, "head": [hypernym] * 3}}
    metrics = {"mrr": (1 + 3 / hypernym) / 4, "mr": (1 + 3 * hypernym) / 4}
    return {"metrics": {"valid": metrics, "test": metrics}, "ranks": {"valid": ranks, "test": ranks}}


def wordnet(model, hypernym, **labels):
    return record("kg", "WN18RR", model, [ranked(hypernym) | {"control": ranked(hypernym)}], **labels)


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
    cells = tables.table2(summary).cells.set_index(["Model", "Source"])
    assert cells.loc["DET", "WN18RR MRR"].tolist() == ["0.507", "0.750 [0.750, 0.750]", "not run"]
    assert cells.loc[("DET", "ours, cpu"), "FB15k-237 MRR"] == "not run"


def test_paired_differences_are_scipys_and_the_best_baseline_is_chosen_on_validation():
    ours, gcn = [88, 90, 87, 89], [87, 90, 85, 88.5]
    records = [cora("det", 88, ours), cora("gcn", 89, gcn), cora("gat", 80, [99] * 4), cora("graphsage", 1, gcn)]
    low, high = stats.ttest_rel(ours, gcn).confidence_interval()
    first = tables.paired_differences(records).cells.iloc[0].tolist()
    assert first == ["Cora", "cpu", "GCN (best on validation)", f"+0.88 [{low:+.2f}, {high:+.2f}]"]


def test_a_seed_is_never_counted_twice():
    with pytest.raises(DetError, match="seeds"):
        summarize([cora("det", 88, [88]), cora("det", 88, [89])])


def test_a_comparison_comes_whole_from_the_largest_profile_and_schedule_that_has_all_its_arms():
    ranks = {"det": 1, "dual-no-fetch": 2, "structural": 5}
    records = [wordnet("det", 9), wordnet("det", 9, profile="gpu"), wordnet("structural", 9, profile="gpu")]
    assert analyses.table6(records).cells["WN18RR MR"][0] == "not run (2255)"
    records += [wordnet(model, rank, schedule="short") for model, rank in ranks.items()]
    column = analyses.table6(records).cells["WN18RR MR"].tolist()
    assert column == ["1.0 (2255)", "1.8 (2305)", "4.0 (2268)", "-", "-", "1.0", "cpu, short, 1"]
    records.append(wordnet("dual-no-fetch", 9, profile="gpu"))
    assert analyses.table6(records).cells["WN18RR MR"].tolist()[::6] == ["7.0 (2255)", "gpu, full, 1"]


def test_arms_that_differ_in_more_than_their_switch_are_not_compared():
    with pytest.raises(DetError, match="'epochs'"):
        analyses.table7([wordnet("det", 1, epochs=9), wordnet("structural", 2, epochs=1, semantic=False)])


def test_table_7_and_its_claim_by_hand():
    records = [wordnet("det", 2), wordnet("structural", 4)]
    first = ["hypernym", "3", "0.250 [0.250, 0.250]", "0.500 [0.500, 0.500]", "+0.250 [+0.250, +0.250]"]
    assert analyses.table7(records).cells.iloc[0].tolist() == [*first, "0.144", "0.201"]
    row = summarize(records).query("metric == 'mrr/_hypernym' and model == 'structural'").iloc[0]
    assert (row["artifact"], row["value"], row["paper"]) == ("table7", 0.25, ".144")


def test_a_lower_error_is_a_gain_in_our_figure_and_in_the_papers():
    def zinc(model, error):
        return record("graph", "ZINC", model, [{"errors": {"test": [error] * 5}}])

    tested = claims.claims([zinc("det", 0.25), zinc("structural", 0.5), zinc("semantic-no-fetch", 0.125)])
    helps, _, alone, *_ = (findings[0][1:] for findings in tested.values())
    assert helps == ("+0.0090", "+0.2500 [+0.2500, +0.2500]", "cpu, full", "reproduced")
    assert alone == ("+0.3930", "-0.3750 [-0.3750, -0.3750]", "cpu, full", "not reproduced")


def test_the_verdict_rules():
    yes, no, unsure = "reproduced", "not reproduced", "inconclusive"
    assert [claims.gain_verdict(Estimate(1, low, 2), paper) for low, paper in [(0.5, 3), (-1, 3), (-1, 1)]] == [
        yes,
        no,
        unsure,
    ]
    assert claims.gain_verdict(Estimate(1, np.nan, np.nan), 3) == unsure
    assert [claims.score_verdict(Estimate(2, 1, 3), paper, "mrr") for paper in (2, 4, 2.5)] == [yes, no, unsure]
    assert [claims.score_verdict(Estimate(2, 1, 3), paper, "mae") for paper in (4, 0.5, 1.5)] == [yes, no, unsure]
    assert [claims.cost_verdict(Estimate(x, x - 0.1, x + 0.1)) for x in (1.1, 1.4, 1.2)] == [yes, no, unsure]
    cases = [yes, "not run"], [yes, no, unsure], [yes, unsure], ["not run"]
    assert [claims.overall(case) for case in cases] == [yes, no, unsure, "not run"]


def test_with_no_records_no_claim_has_a_verdict():
    assert set(claims.verdicts(claims.claims([])).cells["Verdict"]) == {"not run"}


def test_a_whole_runs_cost_counts_each_epoch_and_each_search():
    seconds = {"structural": [{"steps": 1, "search": 0}] * 2, "det": [{"steps": 1.25, "search": 2}] * 2}
    timing = {"task": "timing", "dataset": "Cora", "profile": "cpu", "device": "cpu", "seconds": seconds}
    cells = analyses.figure5_table([timing | {"repeats": {"steps": 40, "search": 5}}]).cells.set_index("Dataset")
    assert cells.loc["Cora"].tolist() == ["40.0", "50.0", "10.0", "1.50 [1.50, 1.50]", "cpu"]
    assert set(cells.loc["ZINC"]) == {"not run"}


def test_names_stay_text_in_every_form_of_a_table(tmp_path):
    names = ["=1+1", "<b>", "$x_1$", "a|b*c*", "[x](y)", "50% & #1"]
    Table("Title", "Note.", pd.DataFrame({"<i>": names, "Gain": "-0.5"})).save(tmp_path / "t")
    page = BeautifulSoup(markdown2html_mistune((tmp_path / "t.md").read_text()), "html.parser")
    assert [row.find(["th", "td"]).decode_contents(formatter=None) for row in page("tr")] == ["<i>", *names]
    assert not page(["b", "i", "em", "a"])
    assert (tmp_path / "t.csv").read_text().splitlines()[1:3] == ["'=1+1,-0.5", "<b>,-0.5"]
    latex = (tmp_path / "t.tex").read_text()
    assert all(text in latex for text in (r"\textless{}b\textgreater{}", r"\$x\_1\$", "{}[x]", r"50\% \& \#1"))
