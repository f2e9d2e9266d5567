"""Fitting the steps that never see the outcome: scaling, imputing and ComBat."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, Bools, Floats
from ..prediction.classical import Preparation
from ..prediction.novelty import mean_of_known
from .recipe import Scaling

FEWEST_PATIENTS_AT_A_SITE = 3
_KNOTS = 21
_STANDARD_REACH = 1e3  # in SDs; beyond it a value is held, so that one wild cell cannot overflow a score
_COMBAT_STEPS = 100


def fit_preparation(values: Floats, sites: Bools, patients: Array, harmonised: Bools, scaling: Scaling) -> Preparation:
    """Fit on training rows: `values` (rows, features), `sites` (rows, sites) and `patients` (rows,).

    ComBat adjusts the features that `harmonised` (features,) marks. A site with too few patients here is left as it
    is, and so is a site that these rows do not have.
    """
    knots, levels = _rank_knots(values) if scaling == "rank" else _standard_knots(values)
    no_sites = np.empty((0, len(knots)))
    scaler = Preparation(knots=knots, levels=levels, site_gains=no_sites, site_offsets=no_sites)
    gains, offsets = np.ones((sites.shape[1], len(knots))), np.zeros((sites.shape[1], len(knots)))
    counts = np.array([len(set(patients[at_site])) for at_site in sites.T])
    usable = np.flatnonzero(counts >= FEWEST_PATIENTS_AT_A_SITE)
    if len(usable) > 1:
        cells = usable[:, None], np.flatnonzero(harmonised)
        gains[cells], offsets[cells] = combat(scaler(values)[:, harmonised], sites[:, usable], counts[usable])
    return replace(scaler, site_gains=gains, site_offsets=offsets)


def combat(values: Floats, sites: Bools, patients: Array) -> tuple[Floats, Floats]:
    """The gains and offsets (sites, features) of parametric ComBat (Johnson, Li and Rabinovic, 2007).

    `patients` (sites,) is each site's number of independent cases, which sets how far its estimates are shrunk.
    There are no covariates: with the outcome as one, a new patient could not be harmonised without knowing it.
    """
    known = np.array([(~np.isnan(values[rows])).sum(axis=0) for rows in sites.T])
    means = np.array([mean_of_known(values[rows]) for rows in sites.T])
    squares = np.array(
        [np.nansum(np.square(values[rows] - mean), axis=0) for rows, mean in zip(sites.T, means, strict=True)]
    )
    total = np.maximum(known.sum(axis=0), 1)
    grand_mean, pooled_sd = np.nansum(known * means, axis=0) / total, np.sqrt(squares.sum(axis=0) / total)
    gains, offsets = np.ones_like(means), np.zeros_like(means)
    for site, size in enumerate(patients):
        fit = (known[site] > 1) & (squares[site] > 1e-12)
        if fit.any():
            shift = (means[site, fit] - grand_mean[fit]) / pooled_sd[fit]
            variance = squares[site, fit] / (known[site, fit] - 1) / pooled_sd[fit] ** 2
            shift, variance = _shrunk(shift, variance, size)
            gains[site, fit] = variance**-0.5
            offsets[site, fit] = grand_mean[fit] - (grand_mean[fit] + shift * pooled_sd[fit]) * gains[site, fit]
    return gains, offsets


def _shrunk(shift: Floats, variance: Floats, size: int) -> tuple[Floats, Floats]:
    """Empirical Bayes: over a site's features, shifts are normal and variances are inverse gamma."""
    if len(shift) < 2 or variance.var() < 1e-12:
        return shift, variance
    prior_mean, prior_variance = shift.mean(), shift.var(ddof=1)
    shape = 2 + variance.mean() ** 2 / variance.var(ddof=1)
    rate = variance.mean() * (shape - 1)
    new_shift, new_variance = shift, variance
    for _ in range(_COMBAT_STEPS):
        previous = new_variance
        new_shift = (size * prior_variance * shift + previous * prior_mean) / (size * prior_variance + previous)
        squares = (size - 1) * variance + size * np.square(shift - new_shift)
        new_variance = (rate + squares / 2) / (size / 2 + shape - 1)
        if np.abs(new_variance / previous - 1).max() < 1e-8:
            break
    return new_shift, new_variance


def _rank_knots(values: Floats) -> tuple[Floats, Floats]:
    """Quantiles, and levels that spread the ranks evenly with mean 0 and variance 1. Tied knots share a level."""
    ordered = np.sort(values.T, axis=1)  # missing values go last; numpy.nanquantile would loop over the columns
    steps = np.linspace(0, 1, _KNOTS)
    positions = np.outer(np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0), steps)
    below, above = (np.take_along_axis(ordered, side(positions).astype(int), axis=1) for side in (np.floor, np.ceil))
    knots = np.maximum.accumulate(np.nan_to_num(below + (above - below) * (positions % 1)), axis=1)
    tied = knots[:, :, None] == knots[:, None, :]
    return knots, np.round(tied @ (steps - 0.5) / tied.sum(axis=2), 12) * np.sqrt(12)


def _standard_knots(values: Floats) -> tuple[Floats, Floats]:
    mean = np.nan_to_num(mean_of_known(values))
    sd = np.nan_to_num(np.sqrt(mean_of_known(np.square(values - mean))))
    sd[sd <= 1e-12 * np.abs(mean)] = 0  # rounding noise in a constant column is no spread
    reach = np.array([-_STANDARD_REACH, _STANDARD_REACH])
    return mean[:, None] + np.outer(sd, reach), np.outer(sd > 0, reach)
