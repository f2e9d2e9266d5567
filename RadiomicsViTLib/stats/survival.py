"""Right-censored follow-up. `times` and `events` (1 for a death) have shape (rows,)."""

import numpy as np

from ..arrays import Array, Floats
from .metrics import class_totals, ratio, row_weights


def status_at(times: Floats, events: Floats, horizon: float) -> Floats:
    """1 if alive at `horizon`, 0 if dead by then, and NaN if follow-up ended alive before it."""
    return np.where((events == 1) & (times <= horizon), 0.0, np.where(times >= horizon, 1.0, np.nan))


def kaplan_meier(times: Floats, events: Array, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The distinct times, and the survival just after each, of shape (..., distinct times)."""
    steps, deaths, _, at_risk = _life_table(times, events, weights)
    return steps, np.cumprod(1 - np.nan_to_num(ratio(deaths, at_risk)), axis=-1)


def censoring_weights(times: Floats, events: Floats, horizon: float, counts: Floats) -> Floats:
    """For each row with a status at `horizon`, 1 / P(still followed when it was settled); for the others, 0.

    `counts` is how much each row counts in the Kaplan-Meier estimate of censoring. At a tie, deaths come first, so
    that the weighted share alive equals the Kaplan-Meier survival at the horizon.
    """
    weights = np.zeros(len(times))
    followed, known = ~np.isnan(times), ~np.isnan(status_at(times, events, horizon))
    if known.any():
        steps, deaths, censored, at_risk = _life_table(times[followed], events[followed], counts[followed])
        uncensored = np.cumprod(np.append(1, 1 - np.nan_to_num(ratio(censored, at_risk - deaths))))
        weights[known] = 1 / uncensored[np.searchsorted(steps, np.minimum(times[known], horizon))]
    return weights


def concordance(times: Floats, events: Array, risks: Floats, weights: Floats | None = None) -> Floats:
    """Harrell's C: among pairs in which one is known to die first, the share where that one has the higher risk."""
    weights = row_weights(times, weights)
    order = np.lexsort((-np.asarray(events), times))  # at a tie, the censored outlive the dead
    _, moment = np.unique(np.column_stack([times, 1 - np.asarray(events)])[order], axis=0, return_inverse=True)
    _, rank = np.unique(np.asarray(risks)[order], return_inverse=True)
    weights, moment = weights[..., order], moment.ravel()
    deaths = weights * (np.asarray(events)[order] == 1)
    agreeing, pairs = np.zeros(weights.shape[:-1]), np.zeros(weights.shape[:-1])
    # Two moments first differ in one binary digit. Taking the digits in turn meets each pair once, in n log n.
    for digit in range(int(moment.max()).bit_length()):
        block, later = moment >> (digit + 1), (moment >> digit) & 1 == 1
        keys = block * len(rank) + rank
        by_key = np.flatnonzero(later)[np.argsort(keys[later])]
        running = np.cumsum(np.concatenate([np.zeros_like(weights[..., :1]), weights[..., by_key]], axis=-1), axis=-1)
        early, first = keys[~later], block[~later] * len(rank)
        start, below, through, end = (
            running[..., np.searchsorted(keys[by_key], bound)] for bound in (first, early, early + 1, first + len(rank))
        )
        agreeing += (deaths[..., ~later] * ((below + through) / 2 - start)).sum(axis=-1)
        pairs += (deaths[..., ~later] * (end - start)).sum(axis=-1)
    return ratio(agreeing, pairs)


def _life_table(times: Floats, events: Array, weights: Floats | None) -> tuple[Floats, Floats, Floats, Floats]:
    """The distinct times, with the deaths, the censored and those at risk at each."""
    steps, deaths, censored = class_totals(events, times, weights)
    return steps, deaths, censored, np.cumsum((deaths + censored)[..., ::-1], axis=-1)[..., ::-1]
