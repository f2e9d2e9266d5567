"""The selections that thin out features, their chains, and the classifier `logistic`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.feature_selection import RFE, f_classif
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression
from sklearn.model_selection import PredefinedSplit

import RadiomicsViTLib as rv
from RadiomicsViTLib.cli.main import main
from RadiomicsViTLib.learning.classifiers import fitters_for
from RadiomicsViTLib.learning.selection import LASSO_FOLDS, LASSO_PENALTIES
from RadiomicsViTLib.stats.folds import patient_folds
from RadiomicsViTLib.stats.univariate import f_statistics
from Testing.learning.test_steps import selector
from Testing.study.tables import made_up, study


def alike(seed, features=24):
    """Four families of features, which differ in how alike their members are."""
    random, labels = np.random.default_rng(seed), np.arange(90) % 2
    factors = random.normal(size=(90, 4)) + np.outer(labels, [1.2, -0.8, 0.5, 0])
    noise = random.normal(size=(90, features)) * random.uniform(0.1, 1, features)
    return factors[:, np.arange(features) % 4] + noise, labels


@pytest.mark.parametrize("classes", [2, 3])
def test_relevance_is_scikit_learns_f_statistic(classes):
    values, labels = alike(0)[0], np.arange(90) % classes
    np.testing.assert_allclose(f_statistics(values, labels, np.ones(90)), f_classif(values, labels)[0])


@pytest.mark.parametrize("seed", range(3))
def test_the_correlation_filter_drops_a_feature_only_for_a_more_relevant_one_like_it(seed):
    values, labels = alike(seed)
    kept = selector(values, labels)("correlation:0.8")
    too_alike, relevance = pd.DataFrame(values).corr("spearman").abs().to_numpy() > 0.8, f_classif(values, labels)[0]
    assert 4 <= len(kept) < 24
    assert too_alike[np.ix_(kept, kept)].sum() == len(kept)
    for dropped in set(range(24)) - set(kept):
        assert (too_alike[dropped, kept] & (relevance[kept] > relevance[dropped])).any()


@pytest.mark.parametrize("seed", range(3))
def test_mrmr_follows_the_published_quotient(seed):
    values, labels = alike(seed)
    relevance, correlations = pd.Series(f_classif(values, labels)[0]), pd.DataFrame(values).corr().abs()
    chosen = [relevance.idxmax()]
    while len(chosen) < 6:
        chosen.append((relevance / correlations[chosen].mean(axis=1)).drop(chosen).idxmax())
    assert selector(values, labels)("mrmr:6").tolist() == sorted(chosen)


@pytest.mark.parametrize("seed", range(3))
def test_rfe_equals_scikit_learns(seed):
    values, labels = alike(seed, features=9)  # so few that each round drops one
    reference = RFE(LogisticRegression(), n_features_to_select=3).fit(values, labels)
    assert selector(values, labels)("rfe:3").tolist() == reference.get_support(indices=True).tolist()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("seed", "signal"), [(0, 0), (1, 0.3), (2, 1), (3, 3), (4, 10)])
def test_the_lasso_rules_choose_the_penalties_of_scikit_learns_whole_path(seed, signal):
    random, labels = np.random.default_rng(seed), np.arange(50) % 2
    values = random.normal(size=(50, 60))
    values[:, :6] += signal * np.outer(labels, random.uniform(0.3, 1, 6))
    values -= values.mean(axis=0)
    choose = selector(values, labels)
    folds = patient_folds(choose.training.outcomes.patients, labels, folds=LASSO_FOLDS, seed=0)
    penalties = abs((labels - 0.5) @ values).max() / 50 * LASSO_PENALTIES
    errors = LassoCV(alphas=penalties, cv=PredefinedSplit(folds)).fit(values, labels).mse_path_
    mean, standard_error = errors.mean(axis=1), errors.std(axis=1, ddof=1) / np.sqrt(LASSO_FOLDS)
    steps = {"lasso-min": mean.argmin(), "lasso-1se": np.argmax(mean <= (mean + standard_error)[mean.argmin()])}
    for rule, step in steps.items():
        kept = np.flatnonzero(abs(Lasso(penalties[step], tol=1e-8).fit(values, labels).coef_) > 1e-12)
        assert choose(rule).tolist() == (kept.tolist() or [abs((labels - 0.5) @ values).argmax()])


def test_each_step_of_a_chain_chooses_among_what_the_last_one_kept():
    values, labels = alike(0)
    first = selector(values, labels)("correlation:0.8")
    second = first[selector(values[:, first], labels)("rfe:3")]
    assert selector(values, labels)("correlation:0.8 + rfe:3").tolist() == second.tolist()


def test_logistic_is_maximum_likelihood():
    values, labels = alike(0, features=4)
    rows = selector(values, labels).training
    term = fitters_for("logistic", rows.outcomes.target)[0](rows)
    reference = sm.Logit(labels, sm.add_constant(values)).fit(disp=0).params
    np.testing.assert_allclose([*term.bias, *term.weights[:, 0]], reference, atol=2e-3)


@pytest.mark.parametrize("kind", ["two classes", "three classes", "survival"])
def test_a_chain_finds_the_signal_for_every_outcome_and_keeps_the_clinical_value(kind):
    frame, random = made_up(120, 20, effect=0), np.random.default_rng(1)
    risk = 1.5 * (frame["f3"] - frame["f7"])
    noisy = risk + random.logistic(size=120)
    frame = frame.assign(age=random.normal(60, 9, 120), ill=(noisy > 0) * 1, grade=np.digitize(noisy, [-1, 1]))
    frame = frame.assign(days=np.ceil(random.exponential(500 * np.exp(-risk))).clip(max=5000), event=1)
    outcome = {
        "two classes": "ill",
        "three classes": rv.OutcomeSpec(column="grade", classes=["0", "1", "2"]),
        "survival": rv.OutcomeSpec(time="days", event="event", survival=True),
    }[kind]
    recipe = {"selections": [["correlation", "mrmr:6", "rfe:2"]], "columns": ["f*"], "clinical": ["age"]}
    assert study(frame, recipe, outcome).model.columns == ("f3", "f7", "clinical:age")


def test_selecting_among_noise_does_not_flatter_the_result():
    recipe = {"selections": ["mrmr:8+rfe:5"], "classifiers": ["logistic"]}
    assert np.mean([study(made_up(60, 300, effect=0, seed=seed), recipe).auc for seed in range(4)]) < 0.6


def test_the_command_line_takes_a_chain_and_a_classifier(tmp_path):
    made_up().to_csv(tmp_path / "cohort.csv", index=False)
    options = "--outcome diagnosis --selection correlation mrmr:2 --classifier logistic --folds 2 --repeats 1"
    assert main(["study", str(tmp_path / "cohort.csv"), *options.split(), "-o", str(tmp_path / "out")]) == 0
    steps = pd.read_csv(tmp_path / "out" / "pipelines.csv")["steps"].tolist()
    assert steps == ["correlation filter at 0.9 then mRMR to 2 features, logistic regression"]
    assert rv.load_model(tmp_path / "out" / "model.rvit").columns == ("f0", "f1")
    assert pd.read_csv(tmp_path / "out" / "signature.csv")["term"].tolist() == ["(intercept)", "f0", "f1"]


@pytest.mark.parametrize(
    ("selection", "message"),
    [("mrm", "mrmr"), ("mrmr:2.5", "whole number"), ("correlation:90", "correlation"), ("auc:3", "no number")],
)
def test_a_selection_that_cannot_be_read_is_refused(selection, message):
    with pytest.raises(rv.RadiomicsViTError, match=message):
        study(made_up(), selections=[selection])
