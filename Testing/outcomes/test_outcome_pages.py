"""The commands and code of the page on outcomes, and of the survival tutorial."""

import functools
import json
from dataclasses import replace

import pandas as pd
import pytest

from RadiomicsViTLib.cohort import synthetic
from RadiomicsViTLib.recipes.reading import RECIPES
from Testing.cohort.test_manual import run_page
from Testing.outcomes.cohorts import patients


@pytest.fixture(autouse=True)
def quickly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0}, raising=False)  # starting workers would cost more
    monkeypatch.setitem(RECIPES, "default", replace(RECIPES["default"], folds=2, repeats=1, inner_folds=2))
    monkeypatch.setattr("RadiomicsViTLib.study.permutation.PERMUTATIONS", 19)


def test_the_page_on_outcomes_runs():
    patients(60).to_csv("features.csv", index=False)
    patients(5, seed=1).to_csv("new_patients.csv", index=False)
    run_page("outcomes.md")
    curves, grades = pd.read_csv("curves.csv"), pd.read_csv("grades.csv")
    assert (curves["probability: alive at 730 days"] < curves["probability"]).all()
    assert grades.filter(like="probability: grade").sum(axis=1).tolist() == pytest.approx([1] * 5)


def test_the_survival_tutorial_runs_on_fewer_patients(tmp_path, monkeypatch, capsys):
    smaller = functools.partial(synthetic.write_synthetic_cohort, patients=24)
    monkeypatch.setattr(synthetic, "write_synthetic_cohort", smaller)
    run_page("tutorial-survival.md")
    study, signature = (
        json.loads((tmp_path / name / "results.json").read_text("utf-8")) for name in ("survival", "signature")
    )
    assert {"flair alone", "t1c alone", "Clinical values alone"} <= study["baselines"].keys()
    assert all(0 <= signature["groups"][name]["c_index"] <= 1 for name in ("North", "South"))
    assert "alive at 730 days" in capsys.readouterr().out.rpartition("probability of being alive at 365 days")[2]
    assert (tmp_path / "case.html").exists()
