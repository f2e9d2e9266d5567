"""Choosing features on the training rows."""

import functools
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, lasso_path

from ..arrays import Floats, Ints
from ..prediction.predictor import imputed
from ..recipes.selections import SelectionStep, selection_steps
from ..recipes.settings import Selection
from ..stats.cox import ridge_cox
from ..stats.folds import patient_folds, train_test_rows
from ..stats.redundancy import mrmr, uncorrelated
from ..stats.risk_sets import StratifiedRiskSets
from ..stats.univariate import cox_score_statistics, f_statistics, feature_aucs
from ..vvit.losses import Cox
from .training_rows import TrainingRows

LEAST_AUC = 0.60
RFE_SHARE = 0.2
"""Of the remaining features, that each round of elimination drops. It drops at least one."""
LASSO_FOLDS = 5
LASSO_PENALTIES = np.geomspace(1, 0.01, 30)  # as shares of the smallest penalty that keeps no feature
_STRONG_PENALTIES = 8  # the first of those, which keep few features and are quick to fit
_GRAM_FEATURES = 500  # up to so many, coordinate descent is faster on their products, however few the rows


class Selector:
    """The rules, among some of the features of `training`. Both LASSO rules come from one cross-validation.

    Clinical features are always kept. A rule that would keep no other keeps the one that came closest.
    """

    def __init__(self, training: TrainingRows, features: Ints) -> None:
        self.training, self.features = training, features
        self.contenders = features[training.columns.measured[features]]
        self.labels, self.weights = training.outcomes.labels, training.weights
        self._after: dict[SelectionStep, Selector] = {}

    def __call__(self, selection: Selection) -> Ints:
        """The positions in `training` of the features that `selection` keeps. Chains share their first steps."""
        selector = self
        for step in selection_steps(selection):
            selector = selector.after(step)
        return selector.features

    def after(self, step: SelectionStep) -> "Selector":
        """The selector among the features that `step` keeps."""
        if len(self.contenders) < 2:
            return self
        if step not in self._after:
            kept = np.union1d(self.contenders[self._kept_by(step)], np.setdiff1d(self.features, self.contenders))
            self._after[step] = Selector(self.training, kept)
        return self._after[step]

    def _kept_by(self, step: SelectionStep) -> Ints:
        """Positions among the contenders."""
        if step.rule == "correlation":
            return uncorrelated(self.values, self.weights, self._relevance(), step.limit)
        if step.rule == "mrmr":
            return mrmr(self.values, self.weights, self._relevance(), int(step.limit))
        if step.rule == "rfe":
            return self._after_elimination(int(step.limit))
        if step.rule == "auc":
            merit = 0.5 + np.abs(feature_aucs(self.values, self.labels, self.weights) - 0.5)
            return np.flatnonzero(merit >= min(LEAST_AUC - 1e-12, float(merit.max())))
        return self._lasso[step.rule]

    @functools.cached_property
    def _risk_sets(self) -> StratifiedRiskSets | None:
        """None unless the outcome is the time to an event."""
        outcomes = self.training.outcomes
        return Cox.likelihood(outcomes.learning_values, self.weights) if outcomes.target.loss == Cox() else None

    def _relevance(self) -> Floats:
        """How strongly each contender alone goes with the outcome. Rounding keeps exact copies tied."""
        if self._risk_sets:
            return cox_score_statistics(self.values, self._risk_sets).round(9)
        return f_statistics(self.values, self.labels, self.weights).round(9)

    def _after_elimination(self, count: int) -> Ints:
        """Recursive feature elimination (Guyon et al., Mach Learn 2002;46:389), by a ridge regression's weights."""
        kept = np.arange(len(self.contenders))
        while len(kept) > count:
            remaining = max(len(kept) - max(int(RFE_SHARE * len(kept)), 1), count)
            sizes = np.square(self._ridge_weights(self.values[:, kept])).sum(axis=0)
            kept = np.sort(kept[np.argsort(-sizes, kind="stable")[:remaining]])
        return kept

    def _ridge_weights(self, values: Floats) -> Floats:
        """(outputs, features), under a penalty of half their sum of squares."""
        if self._risk_sets:
            return ridge_cox(values, self._risk_sets)[None]
        return LogisticRegression(max_iter=1000).fit(values, self.training.labels, self.weights).coef_

    @functools.cached_property
    def values(self) -> Floats:
        return imputed(self.training.values[:, self.contenders])

    @functools.cached_property
    def _lasso(self) -> dict[str, Ints]:
        everyone = np.arange(len(self.labels))
        values, target, _, _ = self._centred(everyone)
        pull = np.abs(target @ values) / len(target)
        penalties = max(pull.max(), 1e-12) * LASSO_PENALTIES
        folds = patient_folds(self.training.outcomes.patients, self.labels, folds=LASSO_FOLDS, seed=self.training.seed)
        errors = self._contending_errors(list(train_test_rows(folds)), penalties)
        mean, standard_error = errors.mean(axis=0), errors.std(axis=0, ddof=1) / np.sqrt(len(errors))
        best = int(mean.argmin())
        simplest = int(np.argmax(mean <= mean[best] + standard_error[best]))
        kept = np.abs(_path(values, target, penalties[: best + 1])) > 1e-12
        return {
            rule: np.flatnonzero(kept[:, step]) if kept[:, step].any() else np.array([pull.argmax()])
            for rule, step in (("lasso-min", best), ("lasso-1se", simplest))
        }

    def _contending_errors(self, folds: list[tuple[Ints, Ints]], penalties: Floats) -> Floats:
        """(folds, penalties): the errors, down to the weakest penalty that could have the least mean.

        The weak penalties take nearly all the time. One is out once the folds so far add up to more than all folds do
        at the best of the strong ones.
        """
        to_beat = np.sum([self._errors(*fold, penalties[:_STRONG_PENALTIES]) for fold in folds], axis=0).min()
        errors: list[Floats] = []
        for fold in folds:
            errors.append(self._errors(*fold, penalties))
            so_far = np.sum([of_fold[: len(penalties)] for of_fold in errors], axis=0)
            penalties = penalties[: np.flatnonzero(so_far <= to_beat * (1 + 1e-9))[-1] + 1]
        return np.array([of_fold[: len(penalties)] for of_fold in errors])

    def _errors(self, train: Ints, test: Ints, penalties: Floats) -> Floats:
        """The mean squared error on `test` at each penalty."""
        values, target, centre, prevalence = self._centred(train)
        predicted = (self.values[test] - centre) @ _path(values, target, penalties) + prevalence
        return np.average(np.square(predicted - self.labels[test, None]), axis=0, weights=self.weights[test])

    def _centred(self, rows: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        """Weighted least squares with an intercept, as plain least squares without one."""
        weights = self.weights[rows] / self.weights[rows].mean()
        centre, prevalence = weights @ self.values[rows] / len(rows), weights @ self.labels[rows] / len(rows)
        root = np.sqrt(weights)
        values = np.asfortranarray((self.values[rows] - centre) * root[:, None])
        return values, (self.labels[rows] - prevalence) * root, centre, prevalence


def _path(values: Floats, target: Floats, penalties: Floats) -> Floats:
    """The coefficients, (features, penalties)."""
    gram = values.T @ values if values.shape[1] <= max(len(values), _GRAM_FEATURES) else False
    products = None if gram is False else target @ values
    with warnings.catch_warnings():
        # Near-copies of a feature converge slowly at the weakest penalties, which cross-validation seldom picks.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return lasso_path(values, target, alphas=penalties, precompute=gram, Xy=products, check_input=False)[1]
