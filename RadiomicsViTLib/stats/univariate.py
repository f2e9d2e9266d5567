"""Each feature alone against the two classes."""

import numpy as np

from ..arrays import Array, Floats
from .metrics import auc, rates, youden_threshold

_RATES = ("sensitivity", "specificity", "ppv", "npv", "accuracy")
_DESCRIPTIVE = ("n_negative", "mean_negative", "sd_negative", "n_positive", "mean_positive", "sd_positive")


def feature_aucs(values: Floats, labels: Array, weights: Floats) -> Floats:
    """The AUC of each column of `values` (rows, features), which has no NaN. Under 0.5, positives are lower."""
    order = np.argsort(values, axis=0)
    ordered, rows = np.take_along_axis(values, order, axis=0), np.arange(len(values))[:, None]
    positives, negatives = (weights * (labels == 1))[order], (weights * (labels == 0))[order]
    through = np.cumsum(negatives, axis=0)
    # Tied values share the negatives between the first and the last row of their run.
    first = np.maximum.accumulate(np.where(np.diff(ordered, axis=0, prepend=-np.inf) > 0, rows, 0), axis=0)
    last = np.minimum.accumulate(np.where(np.diff(ordered, axis=0, append=np.inf) > 0, rows, len(values))[::-1])[::-1]
    beaten = (np.take_along_axis(through - negatives, first, axis=0) + np.take_along_axis(through, last, axis=0)) / 2
    return (positives * beaten).sum(axis=0) / (positives.sum(axis=0) * through[-1])


def describe_features(values: Floats, labels: Array, weights: Floats) -> dict[str, Floats]:
    """Statistics of each column of `values` (independent rows, features), as arrays of shape (features,).

    Missing values are left out. `p` is the two-sided Mann-Whitney test, and `q` is Benjamini-Hochberg's adjustment
    over these features. `auc` is in the feature's better direction: `direction` is 1 where values at or above `cutoff`
    are called positive, and -1 where those at or below are. `weights` count in the AUC, the cut-off and its rates.
    """
    from scipy.stats import false_discovery_control, mannwhitneyu

    names = (*_DESCRIPTIVE, "u", "p", "q", "auc", "direction", "cutoff", *_RATES)
    table = {name: np.full(values.shape[1], np.nan) for name in names}
    for feature, column in enumerate(values.T):
        known = ~np.isnan(column)
        for name, value in _describe(column[known], labels[known], weights[known]).items():
            table[name][feature] = value
    tested, gaps = ~np.isnan(table["auc"]), np.isnan(values).any(axis=0)
    for batch in (tested & ~gaps, tested & gaps):  # one gap would send every column down SciPy's slow path
        if batch.any():
            positives, negatives = (values[labels == side][:, batch] for side in (1, 0))
            table["u"][batch], table["p"][batch] = mannwhitneyu(positives, negatives, nan_policy="omit")
    table["q"][tested] = false_discovery_control(table["p"][tested])
    return table


def _describe(column: Floats, labels: Array, weights: Floats) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, side in (("negative", column[labels == 0]), ("positive", column[labels == 1])):
        found[f"n_{name}"] = len(side)
        found[f"mean_{name}"] = float(side.mean()) if len(side) else np.nan
        found[f"sd_{name}"] = float(side.std(ddof=1)) if len(side) > 1 else np.nan
    if found["n_negative"] and found["n_positive"] and np.ptp(column) > 0:
        area = float(auc(labels, column, weights))
        direction = 1 if area >= 0.5 else -1
        cutoff = youden_threshold(labels, direction * column, weights)
        found |= {"auc": max(area, 1 - area), "direction": direction, "cutoff": direction * cutoff}
        found |= {name: float(rate) for name, rate in rates(labels, direction * column >= cutoff, weights).items()}
    return found
