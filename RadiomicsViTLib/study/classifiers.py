"""The classifiers. scikit-learn fits them, and each is handed on as NumPy terms that a model file can hold."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor

from ..arrays import Array, Bools, Floats, Ints
from ..prediction.classical import Forest, Linear, Term, Transformer, imputed, vote_score
from ..stats.metrics import balanced_weights
from .network import fit_network

_PRIOR_VARIANCE = 16.0  # of the ridge's logit. Dividing it among the features lets one setting suit any width
_TREES, _REHEARSAL_TREES = 200, 20
_FOREST_ROWS = 4000
_NEIGHBOURS = 5


@dataclass(frozen=True, kw_only=True)
class Training:
    """What a classifier is fitted on."""

    values: Floats
    """(rows, features), scaled, and NaN where missing."""
    labels: Array
    weights: Floats
    patients: Ints
    columns: Array
    clinical: Bools
    seed: int
    rehearsal: bool = False
    """The fit serves only to choose and calibrate, so a smaller forest will do."""

    @property
    def arrays(self) -> tuple[Floats, Array, Floats]:
        """The values with nothing missing, the labels and the weights."""
        return imputed(self.values), self.labels, self.weights

    def take_features(self, features: Ints) -> "Training":
        values, columns, clinical = self.values[:, features], self.columns[features], self.clinical[features]
        return replace(self, values=values, columns=columns, clinical=clinical)

    def take_rows(self, rows: Ints) -> "Training":
        values, labels, weights = self.values[rows], self.labels[rows], self.weights[rows]
        return replace(self, values=values, labels=labels, weights=weights, patients=self.patients[rows])


@dataclass(frozen=True)
class Neighbours:
    """kNN. It holds the training rows, so it is never saved."""

    estimator: Any

    def __call__(self, prepared: Floats) -> Floats:
        return vote_score(self.estimator.predict_proba(imputed(prepared))[:, 1])


def as_linear(estimator: Any) -> Linear:
    """A fitted linear classifier of scikit-learn, as arrays."""
    return Linear(weights=estimator.coef_[0], bias=np.array(estimator.intercept_[0]))


def as_forest(estimators: Sequence[Any]) -> Forest:
    """Fitted trees of scikit-learn, as arrays. They classify, or regress on the labels 0 and 1."""
    trees = [estimator.tree_ for estimator in estimators]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, right, features, thresholds, shares = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold", "value")
    )
    children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
    return Forest(
        roots=roots,
        features=np.maximum(features, 0),
        thresholds=thresholds,
        children=np.where(left[:, None] < 0, np.arange(len(left))[:, None], children),
        shares=shares[:, 0, -1],
    )


def _lda(training: Training) -> Term:
    """LDA and kNN take no weights, so they count each row once."""
    values = imputed(training.values)
    if not any(np.ptp(values[training.labels == side], axis=0).any() for side in (0, 1)):
        return _ridge(training)  # with no spread inside the classes, LDA is undefined
    with np.errstate(invalid="ignore"):  # scikit-learn divides 0 by 0 where the class means are equal
        return as_linear(LinearDiscriminantAnalysis().fit(values, training.labels))


def _knn(training: Training) -> Term:
    estimator = KNeighborsClassifier(min(_NEIGHBOURS, len(training.labels)))
    return Neighbours(estimator.fit(imputed(training.values), training.labels))


def _tree(training: Training) -> Term:
    return as_forest([DecisionTreeClassifier(random_state=training.seed).fit(*training.arrays)])


def _network(training: Training) -> Term:
    return fit_network(*training.arrays, training.seed)


def _svm(training: Training) -> Term:
    return as_linear(SVC(kernel="linear").fit(*training.arrays))


def _prior_sd(training: Training) -> Floats:
    """Of each weight. Clinical and image features get equal shares, or age would drown among a thousand textures."""
    _, block, sizes = np.unique(training.clinical, return_inverse=True, return_counts=True)
    return np.sqrt(_PRIOR_VARIANCE / (len(sizes) * sizes[block]))


def _ridge(training: Training) -> Term:
    (values, labels, weights), scale = training.arrays, _prior_sd(training)
    estimator = LogisticRegression(C=1.0, max_iter=1000).fit(values * scale, labels, balanced_weights(labels, weights))
    return Linear(weights=estimator.coef_[0] * scale, bias=np.array(estimator.intercept_[0]))


def _least_squares(training: Training) -> Term:
    """The first Newton step of `_ridge`, in closed form: a ridge regression on the labels' vote scores."""
    (values, labels, weights), scale = training.arrays, _prior_sd(training)
    estimator = Ridge(alpha=4.0).fit(values * scale, vote_score(labels), balanced_weights(labels, weights))
    return Linear(weights=estimator.coef_ * scale, bias=np.array(estimator.intercept_))


def _forest(training: Training) -> Term:
    shuffled = np.random.default_rng(training.seed).permutation(len(training.labels))
    rows = np.concatenate([shuffled[training.labels[shuffled] == side][: _FOREST_ROWS // 2] for side in (0, 1)])
    values, labels, weights = training.take_rows(rows).arrays
    values, weights = np.asfortranarray(values, dtype=np.float32), balanced_weights(labels, weights)
    settings = {
        "max_depth": max(4, int(math.log2(len(np.unique(training.patients[rows])) / 8))),  # eight patients to a leaf
        "max_features": min(math.ceil(0.15 * len(training.columns)), 300),
        "random_state": np.random.RandomState(training.seed),
    }
    # This is ExtraTreesClassifier, less the cloning and checking of each tree, which cost more than growing it.
    with config_context(skip_parameter_validation=True):
        count = _REHEARSAL_TREES if training.rehearsal else _TREES
        return as_forest([ExtraTreeRegressor(**settings).fit(values, labels, weights, False) for _ in range(count)])


def _vvit(training: Training) -> Term:
    from .vvit_classifier import VViTClassifier

    estimator = VViTClassifier(columns=list(training.columns), seed=training.seed)
    estimator.fit(training.values, training.labels, sample_weight=training.weights, groups=training.patients)
    return Transformer(estimator.predictor_)


FITTERS: dict[str, Callable[[Training], Term]] = {
    "lda": _lda,
    "tree": _tree,
    "knn": _knn,
    "network": _network,
    "svm": _svm,
    "ridge": _ridge,
    "least squares": _least_squares,
    "forest": _forest,
    "vvit": _vvit,
}
BLEND = ("least squares", "forest")
