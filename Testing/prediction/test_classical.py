import subprocess
import sys

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from RadiomicsViTLib import RadiomicsViTError
from RadiomicsViTLib.learning.classifiers import as_forest
from RadiomicsViTLib.learning.fitting import fit_on
from RadiomicsViTLib.learning.network import fit_networks
from RadiomicsViTLib.prediction.model_file import load_model, save_model
from RadiomicsViTLib.prediction.predictor import Predictor, vote_score
from RadiomicsViTLib.stats.calibration import logit
from Testing.study.tables import design_of, made_up, study

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
NAMES = [f"f{at}" for at in range(6)]
REFERENCES = {
    "lda": LinearDiscriminantAnalysis(),
    "svm": SVC(kernel="linear"),
    "ridge": make_pipeline(
        FunctionTransformer(lambda x: x * (16 / 6) ** 0.5), LogisticRegression(class_weight="balanced")
    ),
    "network": MLPClassifier((10,), random_state=5),
    "tree": DecisionTreeClassifier(random_state=5),
}


def with_gaps(seed):
    frame = made_up(seed=seed)
    frame.loc[::7, "f1"] = np.nan
    return frame


@pytest.fixture(scope="module")
def blend():
    return study(with_gaps(0), {"classifiers": ["blend"], "folds": 2, "inner_folds": 2}).model


@pytest.mark.parametrize("name", REFERENCES)
def test_a_stored_pipeline_scores_new_rows_as_a_scikit_learn_pipeline_does(name):
    train, test = with_gaps(0), with_gaps(1)[NAMES].to_numpy()
    design, data = design_of(train, {"classifiers": [name], "scaling": "standard"})
    preparation, (fitted,) = fit_on(design, data, design.candidates, 5)
    stored = Predictor.from_state(*Predictor(preparation, fitted.terms).state(), 6, 1)
    reference = make_pipeline(StandardScaler(), SimpleImputer(strategy="constant", fill_value=0), REFERENCES[name])
    reference.fit(train[NAMES].to_numpy(), train["diagnosis"] == "malignant")
    if hasattr(reference, "decision_function"):
        expected = reference.decision_function(test)
    else:
        expected = (vote_score if name == "tree" else logit)(reference.predict_proba(test)[:, 1])
    np.testing.assert_allclose(stored.scores(test)[0, :, 0], expected, atol=1e-6)


def test_the_blends_linear_half_is_scikit_learns_ridge_classifier(blend):
    frame = with_gaps(0)
    prepared = blend.predictor.preparation(frame[NAMES].to_numpy())
    reference = RidgeClassifier(alpha=6 / 4, class_weight="balanced").fit(np.nan_to_num(prepared), frame["diagnosis"])
    expected = 2 * reference.decision_function(np.nan_to_num(prepared))
    np.testing.assert_allclose(blend.predictor.terms[0](prepared)[:, 0], expected, atol=1e-9)


def test_a_forest_votes_as_scikit_learns_does():
    train, test = made_up(), made_up(seed=1)[NAMES].to_numpy()
    forest = ExtraTreesClassifier(15, min_samples_leaf=2, random_state=0).fit(
        train[NAMES].to_numpy(), train["diagnosis"]
    )
    np.testing.assert_allclose(
        as_forest(forest.estimators_)(test)[:, 0], vote_score(forest.predict_proba(test)[:, 1]), atol=1e-9
    )


def test_the_network_follows_scikit_learn_through_weighted_batches_and_an_early_stop():
    random = np.random.default_rng(0)
    values, labels, weights = random.normal(size=(900, 2)), random.integers(0, 2, 900), random.uniform(0.5, 2, 900)
    reference = MLPClassifier((10,), random_state=1).fit(values, labels, sample_weight=weights)
    assert reference.n_iter_ < 200
    expected = logit(reference.predict_proba(values)[:, 1])
    (network,) = fit_networks([(values, labels, weights)], 1)
    np.testing.assert_allclose(network(values)[:, 0], expected, atol=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_networks_that_are_trained_together_each_equal_scikit_learns_and_stop_at_their_own_time():
    random, problems, epochs = np.random.default_rng(0), [], set()
    for rows, features in [(40, 2), (55, 3), (48, 9), (200, 3), (60, 14), (201, 3)]:
        for benign_share in (0.3, 0.5, 0.7):  # with next to no signal, a network that starts near the prevalence stops
            labels = (np.arange(rows) >= benign_share * rows).astype(int)
            problems.append((0.1 * random.normal(size=(rows, features)), labels, random.uniform(0.5, 2, rows)))
    for network, (values, labels, weights) in zip(fit_networks(problems, 1), problems, strict=True):
        reference = MLPClassifier((10,), random_state=1).fit(values, labels, sample_weight=weights)
        np.testing.assert_allclose(network(values)[:, 0], logit(reference.predict_proba(values)[:, 1]), atol=1e-9)
        epochs.add(reference.n_iter_)
    assert len(epochs) > 2


def test_a_saved_model_predicts_the_same_without_scikit_learn(blend, tmp_path):
    save_model(blend, tmp_path / "m.rvit")
    script = (
        "import sys, numpy; from RadiomicsViTLib.prediction.model_file import load_model;"
        "print(load_model(sys.argv[1]).probabilities(numpy.ones((1, 6)))[0], {'sklearn', 'pandas'} & set(sys.modules))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "m.rvit"], capture_output=True, text=True, check=True
    )
    assert printed.stdout.split() == [str(blend.probabilities(np.ones((1, 6)))[0]), "set()"]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("term1_children", lambda array: array + 10**6),
        ("term1_children", lambda array: np.roll(np.indices(array.shape)[0], 1, axis=0)),
        ("term1_features", lambda array: array.astype(float)),
        ("term1_roots", lambda array: np.zeros(10**5, dtype=int)),
        ("term0_weights", lambda array: array[:-1]),
        ("term0_bias", lambda array: np.zeros((9, 9))),
        ("knots", lambda array: array * np.nan),
    ],
)
def test_a_file_with_damaged_arrays_is_refused_by_name(blend, tmp_path, monkeypatch, name, damage):
    settings, arrays = blend.predictor.state()
    monkeypatch.setattr(Predictor, "state", lambda _: (settings, arrays | {name: damage(arrays[name])}))
    save_model(blend, tmp_path / "bad.rvit")
    with pytest.raises(RadiomicsViTError, match=r"bad\.rvit"):
        load_model(tmp_path / "bad.rvit")
