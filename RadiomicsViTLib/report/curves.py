"""The curves of a report, averaged over the repeats, with bands from the bootstrap over patients."""

import numpy as np

from ..arrays import Array, Floats
from ..stats.bootstrap import Estimate, bootstrap
from ..stats.calibration import calibration_groups
from ..stats.metrics import net_benefit, rates_by_threshold, roc_curve
from ..stats.survival import kaplan_meier
from ..study.evaluation import Evaluation, mean_over_repeats

GRID = np.linspace(0, 1, 201)
THRESHOLDS = GRID[1:-1]
_BAND_DRAWS = 500
_FEWEST_CALLS = 5  # a predictive value among fewer lesions is only noise


def labelled(evaluation: Evaluation, probabilities: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """The labels, probabilities (repeats, lesions) and weights of the lesions that have a label."""
    outcomes = evaluation.predictions.outcomes
    chosen = evaluation.predictions.probabilities if probabilities is None else probabilities
    return outcomes.labels[outcomes.known], chosen[:, outcomes.known], outcomes.weights[outcomes.known]


def sensitivities(labels: Array, scores: Floats, weights: Floats) -> Floats:
    """The ROC curve at the false positive rates `GRID`, shape (samples, grid), for `weights` (samples, rows)."""
    return np.array([np.interp(GRID, *curve) for curve in zip(*roc_curve(labels, scores, weights), strict=True)])


def mean_roc(evaluation: Evaluation, probabilities: Floats | None = None) -> Floats:
    """The ROC curve of `evaluation`, or of a baseline's `probabilities`, without a band."""
    labels, repeats, weights = labelled(evaluation, probabilities)
    return np.mean([sensitivities(labels, scores, weights[None])[0] for scores in repeats], axis=0)


def banded_curves(evaluation: Evaluation) -> dict[str, Estimate]:
    """The ROC curve ("roc"), and the "predicted" and "observed" share in groups of lesions."""
    labels, repeats, weights = labelled(evaluation)
    groups = int(np.clip(len(labels) // 30, min(3, len(labels)), 10))

    def of_repeat(scores: Floats, drawn: Floats) -> dict[str, Floats]:
        predicted, observed = calibration_groups(labels, scores, drawn, groups)
        return {"roc": sensitivities(labels, scores, drawn), "predicted": predicted, "observed": observed}

    outcomes = evaluation.predictions.outcomes
    return bootstrap(
        lambda counts: mean_over_repeats(lambda scores: of_repeat(scores, counts * weights), repeats),
        outcomes.patients[outcomes.known],
        seed=evaluation.seed,
        draws=min(evaluation.draws, _BAND_DRAWS),
    )


def threshold_curves(evaluation: Evaluation, probabilities: Floats | None = None) -> dict[str, Floats]:
    """The rates and the "net_benefit" at each of `THRESHOLDS`."""
    labels, repeats, weights = labelled(evaluation, probabilities)
    found = mean_over_repeats(
        lambda scores: (
            rates_by_threshold(labels, scores, THRESHOLDS, weights)
            | {"net_benefit": net_benefit(labels, scores, THRESHOLDS, weights)}
        ),
        repeats,
    )
    below = np.searchsorted(np.sort(repeats, axis=None), THRESHOLDS) / len(repeats)
    found["npv"][below < _FEWEST_CALLS] = found["ppv"][len(labels) - below < _FEWEST_CALLS] = np.nan
    return found


def survival_curve(times: Floats, events: Floats, patients: Array, seed: int) -> tuple[Floats, Estimate]:
    """Times from 0, and the Kaplan-Meier survival after each. A patient counts once, however many lesions they have."""
    _, patient, lesions = np.unique(patients, return_inverse=True, return_counts=True)
    steps = np.unique(times)
    shown = np.unique(np.linspace(0, len(steps) - 1, 400).astype(int))

    def survival(counts: Floats) -> dict[str, Floats]:
        curve = kaplan_meier(times, events, counts / lesions[patient])[1][:, shown]
        return {"survival": np.pad(curve, ((0, 0), (1, 0)), constant_values=1)}

    return np.append(0, steps[shown]), bootstrap(survival, patients, seed=seed, draws=_BAND_DRAWS)["survival"]
