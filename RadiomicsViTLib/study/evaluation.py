"""From held-out predictions to figures with intervals. `study`, `train` and `evaluate` all end here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..arrays import Array, Floats, Ints
from ..cohort.outcomes import Outcomes
from ..prediction.card import Figure
from ..stats.bootstrap import DRAWS, Estimate, bootstrap
from ..stats.calibration import fit_intercept, fit_logistic_line, logit
from ..stats.metrics import auc, brier, rates, ratio
from ..stats.survival import concordance

_FEWEST_DRAWS = 200
_BOOTSTRAP_CELLS = 10_000_000  # draws x rows x repeats


@dataclass(frozen=True)
class Predictions:
    """Probabilities for lesions that the model was not fitted on, with one row for each repeat of the validation.

    Attributes:
        outcomes: one for each lesion. Lesions without a label count in survival figures only.
        probabilities: (repeats, lesions).
        thresholds: a lesion is called positive at or above its threshold. One number, or (repeats, lesions).
        lesions: a name for each lesion, where patients can have several.
        slice_lesions: (slices,), the position of each slice's lesion.
        slice_probabilities: (repeats, slices).
        folds: (repeats, lesions), the fold in which each lesion was tested.
    """

    outcomes: Outcomes
    probabilities: Floats
    thresholds: Floats | float = 0.5
    lesions: Sequence[str] | Array | None = None
    slice_lesions: Ints | None = None
    slice_probabilities: Floats | None = None
    folds: Ints | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "probabilities", np.atleast_2d(self.probabilities))
        object.__setattr__(self, "thresholds", np.broadcast_to(self.thresholds, self.probabilities.shape))


@dataclass(frozen=True)
class Comparison:
    """Another model on the same lesions and folds. `difference` is our AUC less its AUC."""

    probabilities: Floats
    auc: Estimate
    difference: Estimate


@dataclass(frozen=True)
class Evaluation:
    """Figures by lesion, and by slice where there are slices. Each is pooled within a repeat, then averaged."""

    predictions: Predictions
    metrics: dict[str, Estimate]
    repeat_aucs: tuple[float, ...]
    seed: int
    draws: int
    slice_metrics: dict[str, Estimate] = field(default_factory=dict)
    comparisons: dict[str, Comparison] = field(default_factory=dict)

    @property
    def auc(self) -> Estimate:
        return self.metrics["auc"]

    def summary(self) -> dict[str, Any]:
        """The figures as plain data. It holds nothing about any one patient."""
        outcomes = self.predictions.outcomes
        return {
            "auc": float(self.auc.value),
            "auc_ci": [float(self.auc.low), float(self.auc.high)],
            "auc_by_repeat": list(self.repeat_aucs),
            "positive": outcomes.positive,
            "negative": outcomes.negative,
            "patients": len(set(outcomes.patients[outcomes.known])),
            "lesions": int(outcomes.known.sum()),
            "positive_lesions": int((outcomes.labels == 1).sum()),
            "lesions_without_label": int(outcomes.censored.sum()),
            "prevalence": float(np.average(outcomes.labels == 1, weights=outcomes.weights)),
            "threshold": float(np.median(self.predictions.thresholds)),
            "bootstrap_draws": self.draws,
            "metrics": {name: _plain(estimate) for name, estimate in self.metrics.items()},
            "slice_metrics": {name: _plain(estimate) for name, estimate in self.slice_metrics.items()},
            "baselines": {
                name: {"auc": _plain(other.auc), "auc_difference": _plain(other.difference)}
                for name, other in self.comparisons.items()
            },
        }


def evaluate_predictions(
    predictions: Predictions, *, baselines: Mapping[str, Floats] | None = None, seed: int = 0
) -> Evaluation:
    """All figures, with 95% intervals from one bootstrap over patients, so that differences are paired.

    `baselines` holds other models' probabilities, (repeats, lesions), by the name that the report shows.

    Raises:
        RadiomicsViTError: if a class is absent.
    """
    outcomes = predictions.outcomes
    outcomes.require_both_classes(1, "An evaluation")
    others = {name: np.atleast_2d(values) for name, values in (baselines or {}).items()}
    labels, weights = np.nan_to_num(outcomes.labels), outcomes.weights
    probabilities, thresholds = predictions.probabilities, np.asarray(predictions.thresholds)

    def statistics(counts: Floats) -> dict[str, Floats]:
        drawn = counts * weights
        figures = mean_over_repeats(
            lambda scores, cut: _discrimination(labels, scores, cut, drawn) | _calibration(labels, scores, drawn),
            probabilities,
            thresholds,
        )
        if outcomes.times is not None and outcomes.events is not None:
            rows = outcomes.followed
            times, events = outcomes.times[rows], outcomes.events[rows]
            figures["c_index"] = np.mean(
                [concordance(times, events, -alive[rows], counts[:, rows]) for alive in probabilities], axis=0
            )
        if predictions.slice_lesions is not None and predictions.slice_probabilities is not None:
            owner = predictions.slice_lesions
            by_slice = mean_over_repeats(
                lambda scores, cut: _discrimination(labels[owner], scores, cut[owner], drawn[:, owner]),
                np.atleast_2d(predictions.slice_probabilities),
                thresholds,
            )
            figures |= {f"slice/{name}": value for name, value in by_slice.items()}
        for name, other in others.items():
            figures[f"baseline/{name}"] = np.mean([auc(labels, scores, drawn) for scores in other], axis=0)
            figures[f"difference/{name}"] = figures["auc"] - figures[f"baseline/{name}"]
        return figures

    draws = int(np.clip(_BOOTSTRAP_CELLS // probabilities.size, _FEWEST_DRAWS, DRAWS))
    slices = 0 if predictions.slice_lesions is None else len(predictions.slice_lesions)
    found = bootstrap(statistics, outcomes.patients, seed=seed, draws=draws, width=slices)
    found |= _exact_where_perfect(found, predictions)
    repeat_aucs = tuple(float(auc(labels, scores, weights)) for scores in probabilities)
    if np.isin(np.round(repeat_aucs, 12), (0, 1)).any():  # where the classes separate, no finite slope fits best
        found["calibration_slope"] = Estimate(*np.full(3, np.nan))
    return Evaluation(
        predictions=predictions,
        metrics={name: estimate for name, estimate in found.items() if "/" not in name},
        repeat_aucs=repeat_aucs,
        seed=seed,
        draws=draws,
        slice_metrics={name.removeprefix("slice/"): found[name] for name in found if name.startswith("slice/")},
        comparisons={
            name: Comparison(other, found[f"baseline/{name}"], found[f"difference/{name}"])
            for name, other in others.items()
        },
    )


def card_figure(label: str, estimate: Estimate, lesions: int | None = None) -> Figure:
    """`estimate` as a model's card holds it."""
    interval = (float(estimate.low), float(estimate.high))
    return Figure(
        label=label,
        value=float(estimate.value),
        interval=interval if np.isfinite(interval).all() else None,
        lesions=lesions,
    )


def mean_over_repeats(figures: Callable[..., Mapping[str, Floats]], *by_repeat: Floats) -> dict[str, Floats]:
    """Each of `figures`, called on one row of each of `by_repeat`, averaged over the repeats that define it."""
    repeats = [figures(*rows) for rows in zip(*by_repeat, strict=True)]
    stacks = {name: np.array([repeat[name] for repeat in repeats]) for name in repeats[0]}
    return {name: ratio(np.nansum(stack, axis=0), (~np.isnan(stack)).sum(axis=0)) for name, stack in stacks.items()}


def _exact_where_perfect(found: Mapping[str, Estimate], predictions: Predictions) -> dict[str, Estimate]:
    """A figure of exactly 0 or 1 is the same in every resample, so it gets the exact binomial bound instead."""
    outcomes = predictions.outcomes
    calls = (predictions.probabilities >= predictions.thresholds).mean(axis=0) >= 0.5
    negatives, positives = outcomes.patients_by_class()
    called = {"ppv": calls, "npv": ~calls, "accuracy": np.ones_like(calls)}
    patients = {name: len(set(outcomes.patients[outcomes.known & rows])) for name, rows in called.items()}
    patients |= {"auc": min(negatives, positives), "sensitivity": positives, "specificity": negatives}
    exact = {}
    for name, estimate in found.items():
        count = patients.get("auc" if name.startswith("baseline/") else name.removeprefix("slice/"))
        if count and (np.isclose(estimate.value, 1) or estimate.value == 0):
            bound = np.array(0.025 ** (1 / count))
            exact[name] = replace(estimate, low=bound) if estimate.value else replace(estimate, high=1 - bound)
    return exact


def _discrimination(labels: Floats, scores: Floats, thresholds: Floats, weights: Floats) -> dict[str, Floats]:
    return {"auc": auc(labels, scores, weights), **rates(labels, scores >= thresholds, weights)}


def _calibration(labels: Floats, probabilities: Floats, weights: Floats) -> dict[str, Floats]:
    prevalence, logits = ratio(weights @ labels, weights.sum(axis=-1)), logit(probabilities)
    varies = np.ptp(logits) > 0
    return {
        "brier": brier(labels, probabilities, weights),
        "brier_of_prevalence": prevalence * (1 - prevalence),
        "calibration_slope": fit_logistic_line(labels, logits, weights)[1] if varies else prevalence * np.nan,
        "calibration_intercept": fit_intercept(labels, logits, weights),
    }


def _plain(estimate: Estimate) -> dict[str, Any]:
    value, low, high = (float(x) if np.isfinite(x) else None for x in (estimate.value, estimate.low, estimate.high))
    return {"value": value, "ci": [low, high]}
