"""Intervals from resampling whole patients."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats

DRAWS = 2000
_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval. For a curve, each is an array."""

    value: Floats
    low: Floats
    high: Floats

    def __format__(self, spec: str) -> str:
        spec = spec or ".2f"
        return f"{self.value:{spec}} (95% CI {self.low:{spec}} to {self.high:{spec}})"


def bootstrap(
    statistics: Callable[[Floats], Mapping[str, Floats]],
    patients: Array,
    *,
    seed: int,
    draws: int = DRAWS,
    width: int = 0,
) -> dict[str, Estimate]:
    """Percentile intervals for each of `statistics`.

    `statistics` takes how often each row was drawn, shape (samples, rows), and returns arrays of shape (samples, ...).
    A patient's rows are drawn together. Samples in which a figure is undefined are left out of its interval.
    Samples come in batches of bounded memory: `width` is the longest row that `statistics` makes from one sample.
    """
    ids, patient = np.unique(patients, return_inverse=True)
    random = np.random.default_rng(seed)
    batch = max(1, _CELLS_AT_ONCE // max(len(patient), width))
    samples = []
    for start in range(0, draws, batch):
        drawn = random.integers(len(ids), size=(min(batch, draws - start), len(ids)))
        counts = np.array([np.bincount(sample, minlength=len(ids)) for sample in drawn], dtype=float)
        samples.append(statistics(counts[:, patient]))
    return {
        name: Estimate(value[0], *_percentiles(np.concatenate([sample[name] for sample in samples])))
        for name, value in statistics(np.ones((1, len(patient)))).items()
    }


def _percentiles(samples: Floats) -> Floats:
    undefined = np.isnan(samples).all(axis=0)
    return np.where(undefined, np.nan, np.nanpercentile(np.where(undefined, 0, samples), [2.5, 97.5], axis=0))
