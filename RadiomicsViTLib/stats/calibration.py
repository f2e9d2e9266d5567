"""Whether probabilities mean what they say, and the line on the logit scale that makes them."""

import numpy as np

from ..arrays import Array, Floats
from .metrics import ratio, row_weights

_LEAST_SLOPE = 0.1  # a model that shows no skill is flattened towards the prevalence, and never turned upside down
_NEWTON_STEPS = 50


def sigmoid(logits: Array | float) -> Floats:
    """The logistic function, without overflow."""
    return 0.5 + 0.5 * np.tanh(np.divide(logits, 2))


def logit(probabilities: Array | float, *, margin: float = 1e-6) -> Floats:
    """The log odds, of probabilities kept `margin` away from 0 and 1."""
    clipped = np.clip(probabilities, margin, 1 - margin)
    return np.log(clipped / (1 - clipped))


def fit_logistic_line(
    labels: Array, logits: Floats, weights: Floats | None = None, *, pull: float = 1e-6
) -> tuple[Floats, Floats]:
    """The intercept and slope of the logistic regression of `labels` on `logits`. Perfect calibration gives 0 and 1.

    `weights` has shape (..., rows), and the results (...). `pull` is the precision of a normal prior around a slope
    of 1; its default only keeps the slope finite where the classes separate.
    """
    weights = row_weights(labels, weights)
    intercept, slope = np.zeros(weights.shape[:-1]), np.zeros(weights.shape[:-1])
    for _ in range(_NEWTON_STEPS):
        fitted = sigmoid(intercept[..., None] + slope[..., None] * logits)
        residual, curvature = weights * (labels - fitted), weights * fitted * (1 - fitted)
        g0, g1 = residual.sum(axis=-1), residual @ logits - pull * (slope - 1)
        h00, h01, h11 = curvature.sum(axis=-1) + 1e-9, curvature @ logits, curvature @ np.square(logits) + pull
        determinant = h00 * h11 - h01**2
        step0, step1 = ratio(h11 * g0 - h01 * g1, determinant), ratio(h00 * g1 - h01 * g0, determinant)
        intercept, slope = intercept + step0, slope + step1
        if not (np.abs(step0) + np.abs(step1) > 1e-7).any():
            break
    return intercept, slope


def fit_intercept(labels: Array, logits: Floats, weights: Floats | None = None) -> Floats:
    """The shift of `logits` that makes the mean probability equal the prevalence: calibration in the large."""
    weights = row_weights(labels, weights)
    shift = np.zeros(weights.shape[:-1])
    for _ in range(_NEWTON_STEPS):
        fitted = sigmoid(shift[..., None] + logits)
        step = ratio((weights * (labels - fitted)).sum(axis=-1), (weights * fitted * (1 - fitted)).sum(axis=-1))
        shift = shift + np.clip(step, -2, 2)
        if not (np.abs(step) > 1e-7).any():
            break
    return shift


def fit_calibration(labels: Array, logits: Floats, weights: Floats | None = None) -> tuple[float, float]:
    """The intercept and slope that calibrate a model, from its out-of-fold `logits`.

    The slope is drawn towards 1, since a few dozen patients estimate it poorly, and is always positive.
    """
    slope = max(float(fit_logistic_line(labels, logits, weights, pull=4.0)[1]), _LEAST_SLOPE)
    return float(fit_intercept(labels, slope * logits, weights)), slope


def calibration_groups(labels: Array, probabilities: Floats, weights: Floats, groups: int) -> tuple[Floats, Floats]:
    """The mean probability and the observed share in groups of equal size, each of shape (..., groups)."""
    rank = np.argsort(np.argsort(probabilities, kind="stable"))
    member = np.equal.outer(rank * groups // len(rank), np.arange(groups)).astype(float)
    totals = weights @ member
    return ratio((weights * probabilities) @ member, totals), ratio((weights * labels) @ member, totals)
