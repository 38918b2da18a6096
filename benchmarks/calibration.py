"""`det score` on CoDEx-S, whose false triples were labelled by that dataset's annotators."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks.measuring import Row, pipeline_run
from det import kg
from det.kg.datasets import fetch
from det.kg.task import KGTask
from det.store.runs import Run

BINS = 10
OCCUPATION, DIPLOMACY, BIRTHPLACE = "P106", "P530", "P19"


def hard_negatives(scratch: Path) -> Iterator[Row]:
    """Calibrated against the validation split's false triples (ours), and against sampled ones (the baseline)."""
    run = _without_test_triples(pipeline_run("CoDEx-S", scratch))
    test = pd.concat(
        pd.read_csv(fetch(f"CoDEx-S/raw/{file}.txt"), sep="\t", names=["head", "relation", "tail"]).assign(true=true)
        for true, file in enumerate(["test_negatives", "test"])
    )
    accuracy, error = [], []
    for negatives in (fetch("CoDEx-S/raw/valid_negatives.txt"), None):
        probability = kg.score(run, test, negatives)["probability"].to_numpy()
        accuracy.append(((probability > 0.5) == test["true"]).mean())
        gaps = (test["true"] - probability).groupby((probability * BINS).astype(int)).sum()
        error.append(gaps.abs().sum() / len(test))
    yield Row("score-accuracy", *accuracy, accuracy[0] / accuracy[1], "share")
    yield Row("score-calibration-error", *error, error[0] / error[1], "share")

    true = probability[test["true"] == 1].mean()
    for name, triples in _absurd(run.task.graph.spelt(run.task.graph.train)).items():
        scored = kg.score(run, triples).query("known == ''")["probability"].mean()
        yield Row(f"score-{name}", scored, true, scored / true, "probability")


def _without_test_triples(run: Run[KGTask]) -> Run[KGTask]:
    """Or they would be known facts."""
    task = KGTask(replace(run.task.graph, test=run.task.graph.valid), run.task.config)
    task.model.load_state_dict(run.task.model.state_dict())
    return Run(run.info, task)


def _absurd(facts: pd.DataFrame) -> dict[str, pd.DataFrame]:
    occupations, births = (facts[facts["relation"] == relation] for relation in (OCCUPATION, BIRTHPLACE))
    countries = facts.loc[facts["relation"] == DIPLOMACY, "head"].unique()
    return {
        "impossible": occupations.sample(len(countries), random_state=0).assign(head=countries),
        "second-value": births.assign(tail=births["tail"].sample(frac=1, random_state=0).to_numpy()),
    }
