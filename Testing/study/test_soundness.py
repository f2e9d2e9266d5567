"""Whether the figures can be trusted: no leak, chance on shuffled outcomes, calibration, repeatability."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from RadiomicsViTLib.cohort.runner import Cancelled, RunSettings
from RadiomicsViTLib.data.dataset import Rows
from RadiomicsViTLib.learning import balancing, models, selection, training_rows
from RadiomicsViTLib.learning.fitting import fit_on
from RadiomicsViTLib.learning.models import BEST
from RadiomicsViTLib.recipes.reading import RECIPES
from RadiomicsViTLib.study.splits import make_scheme
from RadiomicsViTLib.study.validation import _fold
from Testing.study.tables import design_of, made_up, study, validated

EVERY_STEP = {
    "selections": ["auc", "lasso-min"],
    "balancings": ["adasyn", "sasyno"],
    "classifiers": ["lda", "knn"],
    "site": "site",
    "min_icc": 0.5,
    "folds": 3,
    "inner_folds": 2,
}


def nested_auc(frame, recipe):
    predictions = validated(*design_of(frame, recipe), final=False).predictions(BEST)
    return roc_auc_score(predictions.outcomes.labels, predictions.probabilities[0])


@pytest.mark.parametrize("classifiers", [["lda", "knn"], ["vvit"]])
def test_no_step_sees_a_test_patient(classifiers):
    frame = made_up(48, rows=2).assign(site=np.repeat(["a", "b"], 48), reader="first")
    second = frame.assign(reader="second", f3=np.random.default_rng(1).normal(size=96))
    recipe = EVERY_STEP | {"classifiers": classifiers}
    if classifiers == ["vvit"]:
        recipe |= {"selections": ["none"], "balancings": ["none"], "training": {"epochs": 2}}
    design, data = design_of(pd.concat([frame, second]), recipe, reader="reader")
    split = make_scheme(data, design.recipe, 0).repeats[0][0]

    def spoilt(rows):
        values = rows.values.copy()
        values[np.isin(rows.lesion_index, split.test[1:]), :6] *= -50
        return Rows(values, rows.lesion_index)

    labels = data.outcomes.labels.copy()
    labels[split.test] = 1 - labels[split.test]
    changed = replace(data.with_rows(spoilt), outcomes=replace(data.outcomes, labels=labels))
    one, other = (_fold(design, each, split, np.array([18.0, 12.0])) for each in (data, changed))
    assert (one.chosen, one.models[BEST].threshold) == (other.chosen, other.models[BEST].threshold)
    np.testing.assert_array_equal(one.estimates[BEST][:2], other.estimates[BEST][:2])
    assert not np.allclose(one.estimates[BEST][2:], other.estimates[BEST][2:])


@pytest.mark.parametrize("classifier", ["lda", "vvit"])
def test_the_scores_that_choose_and_calibrate_have_not_seen_their_patient(classifier):
    recipe = {"classifiers": [classifier], "training": {"epochs": 1, "members": 3, "distillation": 0}}
    design, data = design_of(made_up(30, rows=2), recipe)
    design = replace(design, baselines={})
    inner = training_rows.member_numbers(data.outcomes, design.recipe, 0)
    in_first_fold = inner[data.rows.lesion_index] == 0
    # Two patients of the first fold, one of each class, exchange their features.
    pair = [np.flatnonzero((inner == 0) & (data.outcomes.labels == label))[0] for label in (0, 1)]
    first, second = (np.flatnonzero(data.rows.lesion_index == lesion) for lesion in pair)
    order = np.arange(len(in_first_fold))
    order[first], order[second] = second, first
    exchanged = replace(data, rows=Rows(data.rows.values[order], data.rows.lesion_index))

    before, after = (
        models._inner_scores(design, cohort, *fit_on(design, cohort, design.pipelines, 0), inner, 0)
        for cohort in (data, exchanged)
    )
    np.testing.assert_allclose(before[order][in_first_fold], after[in_first_fold], atol=1e-5)
    assert not np.allclose(before[~in_first_fold], after[~in_first_fold], atol=1e-3)


@pytest.mark.parametrize("rows", [1, 6])
@pytest.mark.parametrize("name", ["default", "ridge", "fusco"])
def test_outcomes_that_are_unrelated_to_the_patients_score_about_a_half(name, rows):
    recipe = {"extends": name, "classifiers": RECIPES[name].classifiers, "leave_one_out_table": False}
    recipe |= {"folds": 2, "inner_folds": 2}
    frames = (made_up(60, 10, rows=rows, effect=0, seed=seed) for seed in range(3))
    assert np.mean([nested_auc(frame, recipe) for frame in frames]) == pytest.approx(0.5, abs=0.1)


def test_the_vvit_cannot_recognise_patients_by_their_slices_either():
    recipe = {"extends": "vvit", "classifiers": ["vvit"], "folds": 2, "inner_folds": 2}
    assert nested_auc(made_up(100, rows=4, effect=0), recipe) == pytest.approx(0.5, abs=0.15)


def test_a_very_long_table_trains_on_a_share_of_every_lesion(monkeypatch):
    monkeypatch.setattr(training_rows, "_MOST_ROWS", 100)
    training = training_rows.prepare(design_of(made_up(40, rows=7))[1], RECIPES["ridge"], 0)[1]
    assert np.bincount(training.lesion_index).tolist() == [3] * 40
    np.testing.assert_allclose(np.bincount(training.lesion_index, training.weights), 1)


def test_leaving_one_out_does_not_push_a_useless_model_under_a_half():
    frame = made_up(30, 2, effect=0).assign(f0=0.0, f1=np.eye(30)[0])
    validation = validated(*design_of(frame, {"folds": "leave-one-out"}), final=False)
    predictions = validation.predictions(BEST)
    means = [predictions.probabilities[0, 1:][predictions.outcomes.labels[1:] == side].mean() for side in (0, 1)]
    assert len(validation.repeats[0]) == 30
    assert means[1] == pytest.approx(means[0], abs=0.01)  # the folds' own prevalences differ by 0.034


def test_the_papers_split_by_slice_recognises_patients_and_the_sound_one_does_not():
    findings = study(made_up(60, 10, rows=10, effect=0), {"classifiers": ["knn"]}, protocol="paper")
    results = findings.summary()
    assert results["paper_auc"] > 0.95
    assert results["auc_ci"][0] < 0.5 < results["auc_ci"][1]
    assert (results["protocol"], results["inflation"]) == ("paper", results["paper_auc"] - results["auc"])
    counts = [findings.tables[name]["n_positive"][0] for name in ("slices_train", "slices_test")]
    assert counts == [168, 72]
    assert findings.model is None


def test_balancing_and_selecting_first_finds_a_signal_in_noise():
    recipe = {"selections": ["auc"], "balancings": ["adasyn"], "inner_folds": 2}
    table = study(made_up(50, 150, effect=0, prevalence=0.3), recipe, protocol="paper").tables["paper_protocol"]
    assert table["pipeline"][-1] == "LASSO at minimum MSE, ADASYN, LDA"
    assert table["paper_auc"][0] > 0.85 > 0.7 > table["sound_auc"][0]


@pytest.mark.parametrize("balancing", ["none", "adasyn", "sasyno"])
def test_probabilities_are_calibrated_to_the_real_prevalence(balancing):
    frame = made_up(400, 4, effect=1, prevalence=0.15)
    evaluation = study(frame, {"balancings": [balancing], "classifiers": ["lda"]}).evaluation
    slope, probabilities = evaluation.metrics["calibration_slope"], evaluation.predictions.probabilities
    assert probabilities.shape == (1, 400)
    assert probabilities.mean() == pytest.approx(0.15, abs=0.02)
    assert slope.low < 1 < slope.high


def test_the_luckiest_of_many_candidates_is_not_calibrated_on_its_luck():
    recipe = {"inputs": {f"only f{at}": [f"f{at}"] for at in range(40)}, "folds": 2}
    design, data = design_of(made_up(80, 40, effect=0), recipe)
    pipeline, winner = validated(design, data).final
    _, alone = validated(replace(design, candidates=(pipeline,)), data).final
    assert winner.calibration.slope < 0.9 * alone.calibration.slope


def test_steps_that_pipelines_share_are_fitted_once(monkeypatch):
    calls = []
    for module, name in ((selection, "_path"), (balancing, "synthetic_cases"), (training_rows, "fit_preparation")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, name=name, real=real: calls.append(name) or real(*given))
    design, data = design_of(made_up(), {"extends": "fusco", "classifiers": RECIPES["fusco"].classifiers})
    fit_on(design, data, design.pipelines, 0)
    assert len(design.candidates) == 60
    paths = 2 * selection.LASSO_FOLDS + 1  # each fold's strong penalties, then those that could win; and all the rows
    assert (calls.count("fit_preparation"), calls.count("_path")) == (1, paths)
    assert calls.count("synthetic_cases") <= 8


@settings(max_examples=3)
@given(seed=st.integers(0, 1000))
@pytest.mark.parametrize("rows_are_lesions", [False, True])
def test_the_order_of_the_rows_changes_nothing(rows_are_lesions, seed):
    frame, recipe = made_up(24, rows=3), {"balancings": ["sasyno"], "classifiers": ["tree"], "folds": 2}
    if rows_are_lesions:
        frame["diagnosis"] = np.roll(frame["diagnosis"], 1)
    one, other = (
        validated(*design_of(each, recipe), final=False).predictions(BEST)
        for each in (frame, frame.sample(frac=1, random_state=seed))
    )
    np.testing.assert_array_equal(one.probabilities, other.probabilities)
    np.testing.assert_array_equal(one.slice_estimates, other.slice_estimates)


def test_the_seed_changes_the_result_and_the_number_of_workers_does_not():
    frame, recipe = made_up(30), {"classifiers": ["blend"], "folds": 2, "inner_folds": 2}
    one, two = (study(frame, recipe, run=RunSettings(workers=workers)) for workers in (1, 2))
    assert one.summary() == two.summary()
    assert study(frame, recipe, seed=1).summary()["metrics"] != one.summary()["metrics"]


@pytest.mark.parametrize("seed", range(3))
def test_the_band_of_a_small_studys_roc_curve_holds_the_curve_and_never_falls(seed):
    roc = study(made_up(20, effect=0.5, seed=seed)).curves.main.roc
    assert (roc.low <= roc.value + 1e-12).all() and (roc.value <= roc.high + 1e-12).all()
    assert (np.diff(roc.low) >= 0).all() and (np.diff(roc.high) >= 0).all()


def test_a_study_reports_its_folds_and_can_be_cancelled():
    seen = []
    with pytest.raises(Cancelled):
        study(made_up(), run=RunSettings(workers=1, on_progress=seen.append, cancelled=lambda: len(seen) > 2))
    assert [(each.stage, each.done, each.total) for each in seen] == [("folds", done, 5) for done in range(3)]
