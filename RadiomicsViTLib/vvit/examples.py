"""Training examples, and the two things that are fitted to them without torch: the scaler and ridge regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..stats.calibration import sigmoid
from .ensemble import Tokeniser
from .tokens import CLINICAL, group_columns

_QUANTILES = np.linspace(0.01, 0.99, 21)  # not the extremes, which are single patients' values
_ROWS_PER_LESION = 8
_STANDARD_REACH = 10.0  # SDs


@dataclass(frozen=True, kw_only=True, eq=False)
class Examples:
    """Lesions, each with one or more rows: its slices, and perturbed copies of them."""

    columns: Sequence[str]
    values: Floats
    """(rows, columns), lesion by lesion. NaN is missing."""
    counts: Ints
    """(lesions,): how many rows each has."""
    targets: Floats
    """(lesions,): 0 or 1."""
    weights: Floats
    """(lesions,)."""

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @classmethod
    def from_lesions(cls, columns: Sequence[str], rows: Sequence[Floats], targets: Floats, weights: Floats) -> Self:
        counts = np.array([len(each) for each in rows])
        return cls(columns=columns, values=np.vstack(rows), counts=counts, targets=targets, weights=weights)


def lesion_means(rows: Floats, counts: Ints) -> Floats:
    """The mean of `rows` (rows, ...) within each lesion, where lesion i has the next `counts[i]` rows."""
    return (np.add.reduceat(rows, np.cumsum(counts) - counts).T / counts).T


def fit_tokeniser(examples: Examples, scaling: str) -> Tokeniser:
    """Scale each column to mean 0 and SD 1, by its rank or linearly. Each lesion counts the same."""
    tokens = group_columns(examples.columns).values()
    order = np.concatenate(list(tokens)).astype(np.int64)
    spread = min(int(examples.counts.max()), _ROWS_PER_LESION)
    picks = examples.starts[:, None] + (examples.counts[:, None] * (np.arange(spread) + 0.5) / spread).astype(int)
    sample = examples.values[picks.ravel()][:, order].astype(np.float64)
    sample[:, np.isnan(sample).all(axis=0)] = 0
    if scaling == "standard":
        reach = np.array([-_STANDARD_REACH, _STANDARD_REACH])
        knots = np.nanmean(sample, axis=0)[:, None] + np.nanstd(sample, axis=0)[:, None] * reach
    else:
        reach = np.sqrt(12) * (_QUANTILES - 0.5)
        knots = np.nanquantile(sample, _QUANTILES, axis=0).T
    # Equal knots, as in a column of 0 and 1, share one level. So a constant column is always 0.
    tied = np.isclose(knots[:, :, None], knots[:, None, :], rtol=1e-9, atol=0)
    levels = tied @ reach / tied.sum(axis=2)
    return Tokeniser(split=tuple(map(len, tokens)), order=order, knots=knots, levels=levels)


def fit_ridge(
    examples: Examples, means: Floats, tokeniser: Tokeniser, kept: Bools, ridge: float, *, clinical_last: bool
) -> tuple[Floats, float]:
    """The weights (columns,) and intercept of logistic regression on the scaled lesion `means` of the `kept` lesions.

    A long token's columns are penalised more, so that age alone can weigh as much as 24 texture features together.
    With `clinical_last`, the image's weights are fitted first and alone, so they are right when age is not given.
    """
    shrink = np.repeat(tokeniser.split, tokeniser.split) ** -0.5
    x, targets, weights = means[kept] * shrink, examples.targets[kept], examples.weights[kept]
    last = clinical_last & np.char.startswith(examples.columns, f"{CLINICAL}:")[tokeniser.order]
    coefficients, intercept = np.zeros(len(shrink)), 0.0
    for stage in filter(np.any, (~last, last)):
        solution = _ridge_solution(x[:, stage], x @ coefficients, targets, weights / weights.mean(), ridge)
        intercept, coefficients[stage] = float(solution[0]), solution[1:]
    return coefficients * shrink, intercept


def _ridge_solution(x: Floats, offset: Floats, targets: Floats, weights: Floats, ridge: float) -> Floats:
    """The intercept, then the coefficients. scikit-learn takes no offset."""
    from scipy.optimize import minimize

    def cost(solution: Floats) -> tuple[float, Floats]:
        coefficients = solution[1:]
        logits = offset + solution[0] + x @ coefficients
        residuals = weights * (sigmoid(logits) - targets)
        loss = weights @ (np.logaddexp(0, logits) - targets * logits) + ridge / 2 * coefficients @ coefficients
        return float(loss), np.append(residuals.sum(), residuals @ x + ridge * coefficients)

    return minimize(cost, np.zeros(x.shape[1] + 1), jac=True, method="L-BFGS-B").x
