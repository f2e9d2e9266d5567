"""The classifiers. scikit-learn fits them, and each is handed on as NumPy terms that a model file can hold."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import clone, config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor
from sklearn.utils.validation import has_fit_parameter

from ..arrays import Floats
from ..errors import RadiomicsViTError
from ..outcomes.base import Target
from ..prediction.predictor import Forest, Linear, Term, imputed, vote_score
from ..recipes.settings import Estimator
from ..stats.metrics import balanced_weights
from ..vvit.losses import Cox, Logistic, Softmax
from .cox import fit_ridge_cox
from .kinds import loss_kind
from .lasso import fit_lasso
from .network import fit_networks
from .training_rows import TrainingRows
from .vvit import fit_vvit

Fitter = Callable[[TrainingRows], Term]

_PRIOR_VARIANCE = 16.0  # of the ridge's logit. Dividing it among the features lets one setting suit any width
_TREES, _REHEARSAL_TREES = 200, 20
_FOREST_ROWS = 4000
_NEIGHBOURS = 5
_NEXT_TO_NO_PENALTY = 1e4  # as scikit-learn's C. It keeps the weights finite where the classes separate
_ROUNDING, _FAR_BEYOND = 1e-12, 10


@dataclass(frozen=True)
class Foreign:
    """A fitted estimator that only scikit-learn can run, or that holds the training rows. It is never saved."""

    estimator: Any

    def __call__(self, prepared: Floats) -> Floats:
        if hasattr(self.estimator, "decision_function"):
            return self.estimator.decision_function(imputed(prepared)).reshape(len(prepared), -1)
        shares = self.estimator.predict_proba(imputed(prepared))
        return vote_score(shares[:, 1:] if shares.shape[1] == 2 else shares)


@dataclass(frozen=True)
class _Given:
    """Fits a user's own estimator or pipeline. One that turns out to be linear can be saved like the built-in ones."""

    estimator: Estimator

    def __call__(self, training: TrainingRows) -> Term:
        estimator, (values, labels, weights) = clone(self.estimator), training.arrays
        unseeded = [
            name for name, seed in estimator.get_params().items() if name.endswith("random_state") and seed is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, training.seed))
        # A sampler changes the rows, and then the weights would no longer be theirs.
        samples = any(hasattr(step, "fit_resample") for _, step in getattr(estimator, "steps", ()))
        keyword = None if samples else _weight_keyword(estimator)
        with config_context(skip_parameter_validation=False, assume_finite=False):
            estimator.fit(values, labels, **({keyword: weights} if keyword else {}))
        if not (hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")):
            raise RadiomicsViTError(f"{estimator!r} gives no scores. Expected predict_proba or decision_function.")
        term = Foreign(estimator)
        return _linear_equivalent(term, values) or term


def _weight_keyword(estimator: Any) -> str | None:
    """Under which `fit` takes the rows' weights, if it does. Those of a pipeline go to its last step."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        keyword = _weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _linear_equivalent(term: Foreign, values: Floats) -> Linear | None:
    """`term` as one weighted sum, if that is all that its steps come to, as scaling, selection and PCA do.

    The weights are read off from its scores, and must give them again on `values` and far beyond those.
    """
    last = term.estimator
    while hasattr(last, "steps") or hasattr(last, "best_estimator_"):
        last = last.steps[-1][1] if hasattr(last, "steps") else last.best_estimator_
    if not hasattr(last, "coef_"):
        return None
    scores = term(np.eye(values.shape[1] + 1, values.shape[1]))  # each feature alone, and last none of them
    differences = scores[:-1] - scores[-1]
    linear = Linear(weights=np.where(np.abs(differences) > _ROUNDING, differences, 0), bias=scores[-1])
    probes = np.vstack([values, _FAR_BEYOND * values])
    return linear if np.allclose(linear(probes), term(probes), atol=1e-6) else None


def as_linear(estimator: Any) -> Linear:
    """A fitted linear classifier of scikit-learn, as arrays."""
    weights = np.atleast_2d(estimator.coef_).T
    return Linear(weights=weights, bias=estimator.intercept_ + np.zeros(weights.shape[1]))


def as_forest(estimators: Sequence[Any]) -> Forest:
    """Fitted trees of scikit-learn, as arrays. They classify, or regress on indicators of the classes."""
    trees = [estimator.tree_ for estimator in estimators]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, right, features, thresholds, shares = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold", "value")
    )
    shares = shares.reshape(len(shares), -1)
    children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
    return Forest(
        roots=roots,
        features=np.maximum(features, 0),
        thresholds=thresholds,
        children=np.where(left[:, None] < 0, np.arange(len(left))[:, None], children),
        shares=shares[:, 1:] if shares.shape[1] == 2 else shares,
    )


def _lda(training: TrainingRows) -> Term:
    """LDA and kNN take no weights, so they count each row once."""
    values = imputed(training.values)
    if not any(np.ptp(values[training.labels == side], axis=0).any() for side in np.unique(training.labels)):
        return _ridge(training)  # with no spread inside the classes, LDA is undefined
    with np.errstate(invalid="ignore"):  # scikit-learn divides 0 by 0 where the class means are equal
        return as_linear(LinearDiscriminantAnalysis().fit(values, training.labels))


def _knn(training: TrainingRows) -> Term:
    estimator = KNeighborsClassifier(min(_NEIGHBOURS, len(training.labels)))
    return Foreign(estimator.fit(imputed(training.values), training.labels))


def _tree(training: TrainingRows) -> Term:
    values, labels, weights = training.arrays
    tree = DecisionTreeClassifier(random_state=training.seed)
    return as_forest([tree.fit(np.asfortranarray(values, dtype=np.float32), labels, weights, check_input=False)])


def _network(training: TrainingRows) -> Term:
    return _networks([training])[0]


def _networks(trainings: Sequence[TrainingRows]) -> Sequence[Term]:
    return fit_networks([training.arrays for training in trainings], trainings[0].seed)


def _svm(training: TrainingRows) -> Term:
    return as_linear(SVC(kernel="linear").fit(*training.arrays))


def _prior_sd(training: TrainingRows) -> Floats:
    """Of each weight. Clinical and image features get equal shares, or age would drown among a thousand textures."""
    _, block, sizes = np.unique(training.columns.measured, return_inverse=True, return_counts=True)
    return np.sqrt(_PRIOR_VARIANCE / (len(sizes) * sizes[block]))


def _ridge(training: TrainingRows) -> Term:
    (values, labels, weights), scale = training.arrays, _prior_sd(training)
    estimator = LogisticRegression(C=1.0, max_iter=1000).fit(values * scale, labels, balanced_weights(labels, weights))
    return Linear(weights=(estimator.coef_ * scale).T, bias=estimator.intercept_)


def _logistic(training: TrainingRows) -> Term:
    estimator = LogisticRegression(C=_NEXT_TO_NO_PENALTY, tol=1e-6, max_iter=1000)
    with warnings.catch_warnings():
        # Near-copies of a feature converge slowly, along directions that hardly change a score.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return as_linear(estimator.fit(*training.arrays))


def _least_squares(training: TrainingRows) -> Term:
    """The first Newton step of `_ridge`, in closed form: a ridge regression on the labels' vote scores."""
    (values, labels, weights), scale = training.arrays, _prior_sd(training)
    estimator = Ridge(alpha=4.0).fit(values * scale, vote_score(training.indicators), balanced_weights(labels, weights))
    return Linear(weights=np.atleast_2d(estimator.coef_ * scale).T, bias=np.atleast_1d(estimator.intercept_))


def _forest(training: TrainingRows) -> Term:
    shuffled = np.random.default_rng(training.seed).permutation(len(training.labels))
    sides = np.unique(training.labels)
    rows = np.concatenate([shuffled[training.labels[shuffled] == side][: _FOREST_ROWS // len(sides)] for side in sides])
    (values, labels, weights), aims = training.take_rows(rows).arrays, training.indicators[rows]
    values, weights = np.asfortranarray(values, dtype=np.float32), balanced_weights(labels, weights)
    settings = {
        "max_depth": max(
            4, int(math.log2(len(np.unique(training.outcomes.patients[rows])) / 8))
        ),  # eight patients to a leaf
        "max_features": min(math.ceil(0.15 * len(training.columns)), 300),
        "random_state": np.random.RandomState(training.seed),
    }
    # This is ExtraTreesClassifier, less the cloning and checking of each tree, which cost more than growing it.
    count = _REHEARSAL_TREES if training.rehearsal else _TREES
    return as_forest([ExtraTreeRegressor(**settings).fit(values, aims, weights, False) for _ in range(count)])


_FOR_CLASSES: dict[str, tuple[Fitter, ...]] = {
    "blend": (_least_squares, _forest),
    "ridge": (_ridge,),
    "lasso": (fit_lasso,),
    "logistic": (_logistic,),
    "forest": (_forest,),
    "lda": (_lda,),
    "tree": (_tree,),
    "knn": (_knn,),
    "vvit": (fit_vvit,),
}
FITTERS: dict[type, dict[str, tuple[Fitter, ...]]] = {
    Logistic: _FOR_CLASSES | {"network": (_network,), "svm": (_svm,)},
    Softmax: _FOR_CLASSES,
    Cox: {"cox": (fit_ridge_cox,), "lasso": (fit_lasso,), "vvit": (fit_vvit,)},
}
"""For each kind of loss, the classifiers by name. Where one has several fitters, their scores are averaged."""
FITTERS_OF_MANY: dict[Fitter, Callable[[Sequence[TrainingRows]], Sequence[Term]]] = {_network: _networks}
"""For some fitters, a call that does the same to many small tables, and far faster than one by one."""


def fitters_for(classifier: Estimator | str, target: Target) -> tuple[Fitter, ...]:
    """Raises `RadiomicsViTError` if `classifier` cannot learn `target`."""
    known = FITTERS[type(target.loss)]
    if not isinstance(classifier, str) and not loss_kind(target).is_time_to_event:
        return (_Given(classifier),)
    if not isinstance(classifier, str) or classifier not in known:
        raise RadiomicsViTError(
            f"The classifier {classifier} cannot learn this outcome. Choose from: {', '.join(known)}."
        )
    return known[classifier]
