"""The 48 features of Fusco et al. 2022 (doi:10.3390/curroncol29030159, Appendix A).

Directions are merged, each weighted by its length in voxels, and run and zone matrices are normalised to sum 1.
"""

import numpy as np

from ..arrays import Floats, Ints
from . import matrices
from .batch import Batch
from .distributions import ratio
from .family import Family, Feature
from .firstorder import Intensities
from .glcm import Cooccurrences
from .ngtdm import ToneDifferences
from .settings import FUSCO_GREY_LEVELS
from .sizes import Sizes

_EPSILON = float(np.finfo(float).eps)


def _lengths(steps: Ints) -> Floats:
    return np.linalg.norm(steps, axis=1)


def _level_count(batch: Batch) -> int:
    return batch.settings.bin_count or FUSCO_GREY_LEVELS


def _mode(v: Intensities) -> Floats:
    """The most frequent value; of several, the lowest."""
    tallies = [np.unique(row[:size], return_counts=True) for row, size in zip(v.ascending, v.n, strict=True)]
    return np.array([values[counts.argmax()] for values, counts in tallies])


def _sample_variance(v: Intensities) -> Floats:
    return ratio(v.variance * v.n, v.n - 1, otherwise=0)


def _cell_scatter(m: Sizes, x: Floats) -> Floats:
    """The mean of (x p - mean x)² over all Ng by Nj cells, also the empty ones. This is not a variance."""
    mean = m.p.mean(x)
    squares = m.p.mean(x**2 * m.p.counts) / m.p.totals
    return mean**2 + (squares - 2 * mean**2) / (_level_count(m.batch) * m.p.cells.max(m.j))


_FIRST_ORDER: list[Feature[Intensities]] = [
    Feature("Mean", None, lambda v: v.mean),
    Feature("Mode", None, _mode),
    Feature("Median", None, lambda v: v.percentile(50)),
    Feature("STD", None, lambda v: np.sqrt(_sample_variance(v))),
    Feature("MAD", None, Intensities.mean_absolute_deviation),
    Feature("Range", None, lambda v: v.maximum - v.minimum),
    Feature("Kurtosis", None, Intensities.kurtosis),
    Feature("IQR", None, lambda v: v.percentile(75) - v.percentile(25)),
    Feature("Variance", None, _sample_variance),
    Feature("Skewness", None, Intensities.skewness),
]
_COOCCURRENCE: list[Feature[Cooccurrences]] = [
    Feature("Energy", None, Cooccurrences.joint_energy),
    Feature("Contrast", None, lambda m: m.contrast),
    Feature("Entropy", None, lambda m: m.joint_entropy),
    Feature("Homogeneity", None, lambda m: m.differences.mean(1 / (1 + m.k))),
    Feature("Correlation", None, Cooccurrences.correlation),
    Feature("SumAverage", None, lambda m: m.sum_average / _level_count(m.batch) ** 2),
    Feature("Dissimilarity", None, lambda m: m.differences.mean(m.k)),
    Feature("Autocorrelation", None, lambda m: m.pairs.mean(m.i * m.j)),
]
_SIZE_FORMULAS = [  # the name for runs, the name for zones, the formula
    ("SRE", "SZE", Sizes.small),
    ("LRE", "LZE", Sizes.large),
    ("GLN", "GLN", Sizes.level_energy),
    ("RLN", "ZSN", Sizes.size_energy),
    ("RP", "ZP", Sizes.percentage),
    ("LGRE", "LGZE", Sizes.low),
    ("HGRE", "HGZE", Sizes.high),
    ("SRLGE", "SZLGE", Sizes.small_low),
    ("SRHGE", "SZHGE", Sizes.small_high),
    ("LRLGE", "LZLGE", Sizes.large_low),
    ("LRHGE", "LZHGE", Sizes.large_high),
    ("GLV", "GLV", lambda m: _cell_scatter(m, m.i)),
    ("RLV", "ZSV", lambda m: _cell_scatter(m, m.j)),
]
_TONE: list[Feature[ToneDifferences]] = [
    Feature("Coarseness", None, lambda m: 1 / (_EPSILON + m.mean_s)),
    Feature("Busyness", None, ToneDifferences.busyness),
    Feature("Complexity", None, ToneDifferences.complexity),
    Feature("Strength", None, lambda m: m.primitives / (_EPSILON + m.total_s)),
]
FUSCO = (
    Family("firstorder", Intensities, _FIRST_ORDER),
    Family("glcm", lambda batch: Cooccurrences(batch, _lengths(batch.distant.steps)), _COOCCURRENCE),
    Family(
        "glrlm",
        lambda batch: Sizes(batch, matrices.runs(batch, skip_trivial=False), _lengths(batch.adjacent.steps)),
        [Feature(name, None, formula) for name, _, formula in _SIZE_FORMULAS],
    ),
    Family(
        "glszm",
        lambda batch: Sizes(batch, matrices.zones(batch)),
        [Feature(name, None, formula) for _, name, formula in _SIZE_FORMULAS],
    ),
    Family(
        "ngtdm",
        lambda batch: ToneDifferences(batch, count_isolated=False, weights=1 / _lengths(batch.distant.steps)),
        _TONE,
    ),
)
