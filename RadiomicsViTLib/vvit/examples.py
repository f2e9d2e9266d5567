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
    versions: Ints | None = None
    """(rows,): 0 in a lesion's own rows, which come first, and k in those of its kth copy. None without copies."""

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @classmethod
    def from_lesions(
        cls, columns: Sequence[str], lesions: Sequence[Sequence[Floats]], targets: Floats, weights: Floats
    ) -> Self:
        """Each of `lesions` is its own rows, followed by those of each copy."""
        return cls(
            columns=columns,
            values=np.vstack([rows for lesion in lesions for rows in lesion]),
            counts=np.array([sum(map(len, lesion)) for lesion in lesions]),
            targets=targets,
            weights=weights,
            versions=np.concatenate([np.repeat(range(len(lesion)), list(map(len, lesion))) for lesion in lesions]),
        )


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


class Ridge:
    """Logistic regression on each lesion's mean of the `scaled` rows of `examples`.

    A long token's columns are penalised more, so that age alone can weigh as much as 24 texture features together.
    Perturbed copies are not further cases. They show in which directions the inputs move for no reason, and
    `consistency` penalises the mean square of what that does to the logit.
    """

    def __init__(self, examples: Examples, tokeniser: Tokeniser, scaled: Floats) -> None:
        self._examples, self._shrink = examples, np.repeat(tokeniser.split, tokeniser.split) ** -0.5
        self._clinical = np.char.startswith(examples.columns, f"{CLINICAL}:")[tokeniser.order]
        owners = np.repeat(np.arange(len(examples.counts)), examples.counts)
        versions = np.zeros_like(owners) if examples.versions is None else examples.versions
        (owner, version), counts = np.unique([owners, versions], axis=1, return_counts=True)
        means = lesion_means(scaled, counts) * self._shrink
        self._means, self._copy_owners = means[version == 0], owner[version > 0]
        self._shifts = means[version > 0] - self._means[self._copy_owners]

    def fit(
        self, kept: Bools, ridge: float, *, consistency: float = 0.0, clinical_last: bool = False
    ) -> tuple[Floats, float]:
        """The weights (columns,) and the intercept, from the `kept` lesions.

        With `clinical_last`, the image's weights are fitted first and alone, so they are right when age is not given.
        """
        x, targets, weights = self._means[kept], self._examples.targets[kept], self._examples.weights[kept]
        shifts = self._shifts[kept[self._copy_owners]]
        shifts = shifts * np.sqrt(consistency * len(x) / max(len(shifts), 1))
        coefficients, intercept, last = np.zeros(len(self._shrink)), 0.0, self._clinical & clinical_last
        for stage in filter(np.any, (~last, last)):
            solution = _solve(x[:, stage], x @ coefficients, targets, weights / weights.mean(), ridge, shifts[:, stage])
            intercept, coefficients[stage] = float(solution[0]), solution[1:]
        return coefficients * self._shrink, intercept


def _solve(x: Floats, offset: Floats, targets: Floats, weights: Floats, ridge: float, shifts: Floats) -> Floats:
    """The intercept, then the coefficients. scikit-learn takes neither an offset nor this penalty."""
    from scipy.optimize import minimize

    def cost(solution: Floats) -> tuple[float, Floats]:
        coefficients = solution[1:]
        logits = offset + solution[0] + x @ coefficients
        residuals = weights * (sigmoid(logits) - targets)
        pull = ridge * coefficients + (shifts @ coefficients) @ shifts
        loss = weights @ (np.logaddexp(0, logits) - targets * logits) + pull @ coefficients / 2
        return float(loss), np.append(residuals.sum(), residuals @ x + pull)

    return minimize(cost, np.zeros(x.shape[1] + 1), jac=True, method="L-BFGS-B").x
